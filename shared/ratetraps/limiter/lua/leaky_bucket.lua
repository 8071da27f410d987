-- A queue that lets requests out evenly needs the same state as a token bucket. The debt that a
-- request finds is the backlog ahead of it, so that is its wait, and `tolerance` bounds the wait.
local leaky_bucket = token_bucket
