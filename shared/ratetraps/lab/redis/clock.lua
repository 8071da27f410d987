-- Shadows `redis` for the script that follows, so that it lives on the lab's clock.
-- rewrite.py joins this file into one line, which keeps the script's own line numbers.
-- Only whole-line comments survive that, and only locals may be touched while a library loads.
local ratetraps = {real = function() return redis end}
local redis = {}
do
  local real, now, now_ms, seed, calls_to_log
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

  -- Redis lists keys in an order that changes from run to run, so the lab sorts them.
  local function sorted_keys(pattern, wanted_type)
    local found = {}
    for _, key in ipairs(real.call('KEYS', pattern)) do
      local fits = not wanted_type or real.call('TYPE', key).ok == wanted_type:lower()
      if fits and key ~= '@CALL_LOG@' then found[#found + 1] = key end
    end
    table.sort(found)
    return found
  end

  -- In a crowded Redis, the first pages of a SCAN can hold no match. Here they never do.
  local function scan(args, count)
    local cursor, options = tonumber(args[2]), {MATCH = '*'}
    for index = 3, count - 1, 2 do options[text(args[index]):upper()] = text(args[index + 1]) end
    if cursor < 2 and real.call('DBSIZE') > 150 then return {digits(cursor + 1), {}} end
    return {'0', sorted_keys(options.MATCH, options.TYPE)}
  end

  -- Ends the script and, through unsupported.py, the check. The script cannot catch this.
  local function cannot_run(feature)
    ratetraps.failure = 'ratetraps cannot run (' .. feature .. ')'
    error(ratetraps.failure)
  end

  local function check_if_newer(name, args, count)
    local function newer(feature) return string.find('@NEWER@', ' ' .. feature .. ' ', 1, true) end
    if newer(name) or newer(name:match('^%a+%.') or name) then cannot_run(name) end
    for index = 2, count do
      local option = name .. ':' .. text(args[index]):upper()
      if newer(option) then cannot_run(option) end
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
    elseif name == 'KEYS' and count == 2 then
      return sorted_keys(args[2])
    elseif name == 'SCAN' and count % 2 == 0 and tonumber(args[2]) then
      return scan(args, count)
    elseif string.find('@OFF_CLOCK@', ' ' .. name .. ' ', 1, true) then
      cannot_run(name)
    end
    local reply = real.pcall(unpack(args, 1, count))
    local problem = type(reply) == 'table' and reply.err and tostring(reply.err):lower() or ''
    if problem:find('unknown') or problem:find('syntax') or problem:find('wrong number') then
      check_if_newer(name, args, count)
    elseif name == 'INFO' and type(reply) == 'string' then
      reply = reply:gsub('server_time_usec:%d+', 'server_time_usec:' .. digits(now))
    end
    return reply
  end

  -- For the timeline, each call goes on a list as: the seed, how many words, the words, the reply.
  local function record(reply, ...)
    calls_to_log = calls_to_log - 1
    local entry = {...}
    for index = 1, select('#', ...) do entry[index] = text(entry[index]) end
    entry[#entry + 1] = text(reply)
    real.pcall('RPUSH', '@CALL_LOG@', seed, #entry - 1, unpack(entry))
  end

  function redis.pcall(...)
    local reply = run(...)
    if calls_to_log > 0 then record(reply, ...) end
    return reply
  end

  -- What a script logs goes to the timeline, as the reply to a call of that name.
  function redis.log(level, ...)
    local parts, count = {...}, select('#', ...)
    if not tonumber(level) or count == 0 then
      error('redis.log() takes a level and a message', 2)
    end
    for index = 1, count do
      local short = tostring(parts[index])
      parts[index] = tonumber(short) == parts[index] and short or text(parts[index])
    end
    if calls_to_log > 0 then record(table.concat(parts, ' '), '@SCRIPT_OUTPUT@') end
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

  -- The proxy adds one argument to each call: the time, a random seed, how many calls to log.
  function ratetraps.begin(args)
    now, seed, calls_to_log = table.remove(args):match('(%d+) (%d+) (%d+)')
    real, now, calls_to_log = ratetraps.real(), tonumber(now), tonumber(calls_to_log)
    now_ms, ratetraps.failure = math.floor(now / 1000), nil
    math.randomseed(tonumber(seed))
    setmetatable(redis, {__index = real})
  end

  -- While a library loads, `redis` has only a log, some constants and register_function.
  -- Lua's own functions, such as pairs and setmetatable, are missing too.
  function ratetraps.library(is_valkey)
    local loading = ratetraps.real()
    local register = loading.register_function
    local call, pcall, log = redis.call, redis.pcall, redis.log
    redis.call, redis.pcall, redis.log, redis.replicate_commands = nil, nil, loading.log, nil
    local function copy(name) redis[name] = loading[name] end
    copy('LOG_DEBUG') copy('LOG_VERBOSE') copy('LOG_NOTICE') copy('LOG_WARNING')
    copy('REDIS_VERSION') copy('REDIS_VERSION_NUM')
    if is_valkey then copy('SERVER_NAME') copy('VALKEY_VERSION') copy('VALKEY_VERSION_NUM') end
    function redis.register_function(spec, callback)
      if callback then spec = {function_name = spec, callback = callback} end
      callback = spec.callback
      spec.callback = function(keys, args)
        ratetraps.begin(args)
        redis.call, redis.pcall, redis.log = call, pcall, log
        return callback(keys, args)
      end
      return register(spec)
    end
  end
end

-- The script's own pcall and xpcall catch every error but the lab's.
function ratetraps.rethrow(...)
  if ratetraps.failure then error(ratetraps.failure) end
  return ...
end
local pcall = function(...) return ratetraps.rethrow(pcall(...)) end
local xpcall = function(...) return ratetraps.rethrow(xpcall(...)) end
