-- Shadows `redis` for the script that follows, so that it lives on the lab's clock.
-- rewrite.py joins this file into one line, which keeps the script's own line numbers.
-- Only whole-line comments survive that, and only locals may be touched while a library loads.
local ratetraps = {real = function() return redis end}
local redis = {}
local server = redis
do
  local real, now, now_ms, calls_to_log
  local UNIT = {EX = 1000, PX = 1, EXAT = 1000, PXAT = 1}
  local EXPIRE = {EXPIRE = 'EX', PEXPIRE = 'PX', EXPIREAT = 'EXAT', PEXPIREAT = 'PXAT'}
  local SETEX = {SETEX = 'EX', PSETEX = 'PX'}
  local FIRST_OPTION = {SET = 4, GETEX = 3}

  local function digits(number) return string.format('%.0f', number) end

  local function text(value)
    if type(value) == 'number' then return string.format('%.17g', value) end
    if type(value) ~= 'table' then return tostring(value) end
    local parts = {}
    for index, item in ipairs(value) do parts[index] = text(item) end
    return tostring(value.ok or value.err or parts[1] and table.concat(parts, ' ') or '(empty)')
  end

  -- An expiry as absolute milliseconds, where 1 stands for the past. Anything but a positive
  -- integer gives nil and stays as it was, so Redis still rejects 60.5 and still deletes on 0.
  local function deadline(kind, value)
    value = text(value)
    if #value > 15 or not value:match('^[1-9]%d*$') then return nil end
    local at = value * UNIT[kind] + (kind:match('AT') and 0 or now_ms)
    return digits(at > now_ms and at or 1)
  end

  local function rewrite_options(args, first)
    local options = {}
    for index = first, #args - 1 do
      local kind = text(args[index]):upper()
      if UNIT[kind] then
        local at = deadline(kind, args[index + 1])
        if not at or options[1] and options[1].kind ~= kind then return end
        options[#options + 1] = {index = index, kind = kind, at = at}
      end
    end
    for _, option in ipairs(options) do
      args[option.index], args[option.index + 1] = 'PXAT', option.at
    end
  end

  local function run(...)
    local args, count = {...}, select('#', ...)
    local name = text(args[1]):upper()
    if name == 'TIME' and count == 1 then
      return {digits(math.floor(now / 1e6)), digits(now % 1e6)}
    elseif (name == 'TTL' or name == 'PTTL') and count == 2 then
      local at = real.pcall('PEXPIRETIME', args[2])
      if type(at) ~= 'number' or at < 0 then return at end
      return name == 'PTTL' and at - now_ms or math.floor((at - now_ms + 500) / 1000)
    elseif EXPIRE[name] and deadline(EXPIRE[name], args[3]) then
      args[1], args[3] = 'PEXPIREAT', deadline(EXPIRE[name], args[3])
    elseif SETEX[name] and count == 4 and deadline(SETEX[name], args[3]) then
      return real.pcall('SET', args[2], args[4], 'PXAT', deadline(SETEX[name], args[3]))
    elseif FIRST_OPTION[name] then
      rewrite_options(args, FIRST_OPTION[name])
    elseif name == 'XADD' then
      for index = 3, count do
        if args[index] == '*' then args[index] = digits(now_ms) .. '-*' break end
      end
    elseif name == 'SELECT' then
      -- The lab watches one database, so all of them are that one.
      args[2] = 0
    elseif string.find('@OFF_CLOCK@', ' ' .. name .. ' ', 1, true) then
      return {err = 'ERR ' .. name .. ' is off the lab clock'}
    end
    return real.pcall(unpack(args, 1, count))
  end

  -- For the timeline, each call goes on a list as: how many words, the words, the reply.
  function redis.pcall(...)
    local reply = run(...)
    if calls_to_log > 0 then
      calls_to_log = calls_to_log - 1
      local entry = {...}
      for index = 1, select('#', ...) do entry[index] = text(entry[index]) end
      entry[#entry + 1] = text(reply)
      real.pcall('RPUSH', '@CALL_LOG@', #entry - 1, unpack(entry))
    end
    return reply
  end

  -- Redis would blame line 1, so the error carries the caller's line for rewrite.py to restore.
  function redis.call(...)
    local reply = redis.pcall(...)
    if type(reply) ~= 'table' or not reply.err then return reply end
    if not real.REDIS_VERSION then error(tostring(reply.err), 2) end
    error({err = reply.err .. ' <<' .. select(2, pcall(error, '', 3)) .. '>>'})
  end

  -- fakeredis lacks this one, which has done nothing since Redis 5.
  function redis.replicate_commands() return true end

  -- The wire adds one argument to each call: the time, a random seed, how many calls to log.
  function ratetraps.begin(args)
    local micros, seed, log = table.remove(args):match('(%d+) (%d+) (%d+)')
    real, now, calls_to_log = ratetraps.real(), tonumber(micros), tonumber(log)
    now_ms = math.floor(now / 1000)
    math.randomseed(tonumber(seed))
    setmetatable(redis, {__index = real})
  end

  function ratetraps.library()
    local register = ratetraps.real().register_function
    redis.log = ratetraps.real().log
    function redis.register_function(spec, callback)
      if callback then spec = {function_name = spec, callback = callback} end
      callback = spec.callback
      spec.callback = function(keys, args) ratetraps.begin(args) return callback(keys, args) end
      return register(spec)
    end
  end
end
