-- The start of each script that scripts.py puts together. The time is Redis's, so that no server's
-- clock matters.
--
-- An algorithm follows. It is a function of a key, an action and its rule's arguments. It gives the
-- user's state afterwards, which rules.py reads, and whether the cost fitted. Each write sets a
-- TTL, rounded up: a key that goes early is a free refill, and a TTL of 0 is an error.
local time = redis.call('TIME')
local seconds, micros = time[1] + 0, time[2] + 0
local now = seconds * 1e6 + micros

-- The action 'look' never charges, 'charge' does if the cost fits, and 'force' always does.
local function charges(action, fits) return action == 'force' or action == 'charge' and fits end
