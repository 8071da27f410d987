-- Takes a charge back, but never past a whole quota. KEYS has a key for each rule. ARGV has, for
-- each, its algorithm's name and the amount: nanoseconds for a bucket, and otherwise a count.
local function bucket(key, amount)
  local debt = read_debt(key)
  if debt > amount then write_debt(key, debt - amount) else redis.call('DEL', key) end
end

-- After the window's number come its counts, the newest first.
local function windows(key, amount)
  local window, counts = (redis.call('GET', key) or ''):match('(%d+)(.*)')
  if not window then return end
  counts = counts:gsub('%d+', function(count)
    local taken = math.min(count, amount)
    amount = amount - taken
    return ('%d'):format(count - taken)
  end)
  redis.call('SET', key, window .. counts, 'KEEPTTL')
end

local function log(key, amount) redis.call('LTRIM', key, amount, -1) end

local refunds = {
  token_bucket = bucket, leaky_bucket = bucket, fixed_window = windows, sliding_counter = windows,
  sliding_log = log,
}
for rule, key in ipairs(KEYS) do refunds[ARGV[2 * rule - 1]](key, tonumber(ARGV[2 * rule])) end
return 1
