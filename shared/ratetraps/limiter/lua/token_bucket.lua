-- GCRA. A bucket is stored as one integer: the time at which it will be full again. The time until
-- then is its debt. A request adds its `increment` to the debt, if that is within `tolerance`.
--
-- It counts in nanoseconds, since at 9,999 a second whole microseconds would be 1% off. Such a time
-- has more digits than a Lua number, so it is read and written in two parts.
--
-- A forced charge can overdraw the bucket, by up to one whole quota. A + before the time says so.
local function read_debt(key)
  local full_at = redis.call('GET', key)
  if not full_at then return 0 end
  local debt = (full_at:sub(1, -10) - seconds) * 1e9 + full_at:sub(-9) - micros * 1000
  return math.max(0, debt), full_at:sub(1, 1) == '+'
end

local function write_debt(key, debt, overdrawn)
  local nanos = micros * 1000 + debt
  local full_at = ('%d%09d'):format(seconds + (nanos - nanos % 1e9) / 1e9, nanos % 1e9)
  if overdrawn then full_at = '+' .. full_at end
  redis.call('SET', key, full_at, 'PX', ('%d'):format(debt / 1e6 + 2))
end

-- The state is the debt.
local function token_bucket(key, action, increment, tolerance)
  local debt, overdrawn = read_debt(key)
  local empty = increment + tolerance
  local most = overdrawn and 2 * empty or empty
  if debt > most then  -- Redis's clock has stepped back
    debt = most
    write_debt(key, debt, overdrawn)
  end
  local fits = debt <= tolerance + 0
  if charges(action, fits) then
    debt = math.min(debt + increment, 2 * empty)
    write_debt(key, debt, not fits)
  end
  return debt, fits
end
