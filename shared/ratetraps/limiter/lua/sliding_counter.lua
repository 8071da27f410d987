-- Stored as "window count previous". The previous window counts for the part still in view.
-- The state is {count, previous}.
local function sliding_counter(key, action, cost, period, limit)
  local window, left = math.floor(now / period), period - now % period
  local stored, count, previous = (redis.call('GET', key) or ''):match('(%d+) (%d+) (%d+)')
  if tonumber(stored) == window then count, previous = tonumber(count), tonumber(previous)
  elseif tonumber(stored) == window - 1 then count, previous = 0, tonumber(count)
  else count, previous = 0, 0 end

  local fits = count + cost + math.ceil(previous * left / period) <= tonumber(limit)
  if charges(action, fits) then
    count = count + cost
    local state = ('%d %d %d'):format(window, count, previous)
    redis.call('SET', key, state, 'PX', math.ceil((left + period) / 1000) + 1)
  end
  return {count, previous}, fits
end
