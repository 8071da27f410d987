-- The end of the script for several rules. KEYS has a key for each. ARGV[1] is the action. Then
-- come, for each rule, its algorithm's name and three arguments.
-- Gives the time, 1 if the cost fitted every rule or else 0, and each rule's state.
local algorithms = {
  token_bucket = token_bucket, leaky_bucket = leaky_bucket, fixed_window = fixed_window,
  sliding_counter = sliding_counter, sliding_log = sliding_log,
}

local function apply(action)
  local states, all_fit = {}, true
  for rule, key in ipairs(KEYS) do
    local at = 4 * rule - 2
    local state, fits = algorithms[ARGV[at]](key, action, unpack(ARGV, at + 1, at + 3))
    states[rule], all_fit = state, all_fit and fits
  end
  return states, all_fit
end

local states, all_fit = apply('look')
if charges(ARGV[1], all_fit) then states = apply(ARGV[1]) end
return {now, all_fit and 1 or 0, unpack(states)}
