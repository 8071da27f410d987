-- A list of times, newest first, with one entry for each unit admitted.
-- Reports {retry after, remaining, reset after}, in microseconds.
local function sliding_log(key, charge, cost, period, limit)
  cost, period, limit = tonumber(cost), tonumber(period), tonumber(limit)
  local function life_of(index) return redis.call('LINDEX', key, index) + period - now end

  -- A binary search, so that a long log does not hold Redis up.
  local function count_outliving(life, beyond)
    local count = 0
    while count < beyond do
      local middle = math.floor((count + beyond) / 2)
      if life_of(middle) > life then count = middle + 1 else beyond = middle end
    end
    return count
  end

  local function push(count)
    local batch = {}  -- unpack takes only so many
    for unit = 1, count do
      batch[#batch + 1] = now
      if #batch == 1000 or unit == count then
        redis.call('LPUSH', key, unpack(batch))
        batch = {}
      end
    end
    redis.call('PEXPIRE', key, math.ceil(period / 1000) + 1)
  end

  local used = count_outliving(0, redis.call('LLEN', key))
  if used > 0 and life_of(0) > period then  -- Redis's clock has stepped back
    local future = count_outliving(period, used)
    redis.call('LTRIM', key, future, -1)
    push(future)
  end
  if used + cost > limit then return {life_of(limit - cost), limit - used, life_of(0)}, false end
  if not charge then return {0, limit - used, used > 0 and life_of(0) or 0}, true end

  push(cost)
  redis.call('LTRIM', key, 0, used + cost - 1)
  return {0, limit - used - cost, period}, true
end
