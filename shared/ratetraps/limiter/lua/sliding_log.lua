-- A list of times, newest first, with one entry for each unit admitted.
-- The state is a summary of it: about ten groups of entries, each as {its oldest time, its size}.
local function sliding_log(key, action, cost, period, limit)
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

  -- Two times must be exact, so each ends a group: the newest entry's, and that of the entry
  -- which must expire before the cost fits.
  local function summary(used)
    local groups, first, blocking = {}, 0, limit - cost
    while first < used do
      local last = first == 0 and 0 or math.min(first + math.ceil(used / 8), used) - 1
      if first <= blocking and blocking < last then last = blocking end
      groups[#groups + 1] = {tonumber(redis.call('LINDEX', key, last)), last - first + 1}
      first = last + 1
    end
    return groups
  end

  local used = count_outliving(0, redis.call('LLEN', key))
  if used > 0 and life_of(0) > period then  -- Redis's clock has stepped back
    local future = count_outliving(period, used)
    redis.call('LTRIM', key, future, -1)
    push(future)
  end
  local fits = used + cost <= limit
  if charges(action, fits) then
    push(cost)
    used = used + cost
    redis.call('LTRIM', key, 0, used - 1)
  end
  return summary(used), fits
end
