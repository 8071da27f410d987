-- Gives back a part of one charge, as far as that charge still counts. It never touches a later one.
-- ARGV[1] is the time of the charge. Each rule has two KEYS: its own, and one for its refunds. Each
-- has three more ARGV: its algorithm's name, and the two arguments of its function below.
local charged_at = tonumber(ARGV[1])

-- After the stored window's number come its count and, for a sliding counter, the previous one's.
local function window(key, _, amount, charged_window)
  local numbers = {}
  for number in (redis.call('GET', key) or ''):gmatch('%d+') do numbers[#numbers + 1] = number end
  local place = numbers[1] and 2 + numbers[1] - charged_window
  if place and place >= 2 and numbers[place] then
    numbers[place] = ('%d'):format(math.max(0, numbers[place] - amount))
    redis.call('SET', key, table.concat(numbers, ' '), 'KEEPTTL')
  end
end

local function log(key, _, amount) redis.call('LREM', key, amount, ARGV[1]) end

-- A bucket that has been full since the charge has earned all of it back, and any debt that it has
-- now belongs to later charges. In general, a refund may be as large as the lowest debt since the
-- charge. Later charges only raise the debt, so two things can have lowered it: time, and other
-- refunds. The sorted set `refunds` has "time debt" for each refund that may set that bound.
local function bucket(key, refunds, amount, debt_after_charge)
  local function remains(at, debt) return debt - math.max(0, now - at) * 1000 end
  local function remains_of(entry) return remains(entry:match('(%d+) (%d+)')) end

  local debt, overdrawn = read_debt(key)
  amount = math.min(amount, debt, remains(charged_at, debt_after_charge))
  local lowest = redis.call('ZRANGEBYSCORE', refunds, '(' .. ARGV[1], '+inf', 'LIMIT', 0, 1)[1]
  if lowest then amount = math.min(amount, remains_of(lowest)) end
  if amount <= 0 then return end
  write_debt(key, debt - amount, overdrawn)

  -- An earlier entry that left a higher debt can no longer set the bound. So the entries rise.
  local function latest() return redis.call('ZRANGE', refunds, -1, -1)[1] end
  while latest() and remains_of(latest()) >= debt - amount do redis.call('ZPOPMAX', refunds) end
  -- Of the entries whose debt has run out, the latest says all.
  local function second() return redis.call('ZRANGE', refunds, 1, 1)[1] end
  while second() and remains_of(second()) <= 0 do redis.call('ZPOPMIN', refunds) end
  redis.call('ZADD', refunds, now, ('%d %d'):format(now, debt - amount))
  -- When the debt from before this refund would have run out, no older charge counts any more.
  local life = math.max(debt / 1e6 + 2, redis.call('PTTL', refunds))
  redis.call('PEXPIRE', refunds, ('%d'):format(life))
end

local by_algorithm = {
  token_bucket = bucket, leaky_bucket = bucket, fixed_window = window, sliding_counter = window,
  sliding_log = log,
}
for rule = 1, #KEYS / 2 do
  local algorithm, amount, mark = unpack(ARGV, 3 * rule - 1, 3 * rule + 1)
  by_algorithm[algorithm](KEYS[2 * rule - 1], KEYS[2 * rule], tonumber(amount), tonumber(mark))
end
return 1
