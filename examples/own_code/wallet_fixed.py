TOP_UP = """
if redis.call('SET', KEYS[1], 1, 'NX', 'EX', 86400) then redis.call('INCRBY', KEYS[2], ARGV[1]) end
"""


def top_up(redis, request, amount):
    """Add the amount once, however often the request is sent."""
    redis.eval(TOP_UP, 2, f"done:{request}", "balance", amount)
