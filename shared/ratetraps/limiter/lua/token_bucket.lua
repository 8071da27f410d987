-- GCRA. A bucket is stored as one integer: the time at which it will be full again. The time until
-- then is its debt. A request adds its `increment` to the debt, if that is within `tolerance`.
--
-- It counts in nanoseconds, since at 9,999 a second whole microseconds would be 1% off. Such a time
-- has more digits than a Lua number, so it is read and written in two parts.
local function read_debt(key)
  local full_at = redis.call('GET', key)
  if not full_at then return 0 end
  return math.max(0, (full_at:sub(1, -10) - seconds) * 1e9 + full_at:sub(-9) - micros * 1000)
end

local function write_debt(key, debt)
  local nanos = micros * 1000 + debt
  local full_at = ('%d%09d'):format(seconds + (nanos - nanos % 1e9) / 1e9, nanos % 1e9)
  redis.call('SET', key, full_at, 'PX', ('%d'):format(debt / 1e6 + 2))
end

-- Reports the debt that it found.
local function token_bucket(key, charge, increment, tolerance)
  local debt, empty = read_debt(key), increment + tolerance
  if debt > empty then  -- Redis's clock has stepped back. No bucket is emptier than empty
    debt = empty
    write_debt(key, debt)
  end
  local fits = debt <= tolerance + 0
  if fits and charge then write_debt(key, debt + increment) end
  return debt, fits
end
