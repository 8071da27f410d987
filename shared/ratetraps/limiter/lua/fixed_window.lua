-- Stored as "window count". The window's number resets the count, and the expiry only cleans up.
-- The state is the count.
local function fixed_window(key, action, cost, period, limit)
  local window, left = math.floor(now / period), period - now % period
  local stored, count = (redis.call('GET', key) or ''):match('(%d+) (%d+)')
  count = tonumber(stored) == window and tonumber(count) or 0

  local fits = count + cost <= tonumber(limit)
  if charges(action, fits) then
    count = count + cost
    redis.call('SET', key, ('%d %d'):format(window, count), 'PX', math.ceil(left / 1000) + 1)
  end
  return count, fits
end
