"""Breaks slots (within_the_cap): a release compares only the first 64 characters of the id, so it
frees the slots of other requests too."""

RELEASE = """
for _, slot in ipairs(KEYS) do
  if (redis.call('GET', slot) or ''):sub(1, 64) == ARGV[1]:sub(1, 64) then
    redis.call('DEL', slot)
  end
end
"""


def acquire(redis, user, request, cap, lease):
    redis.set(f"cap:{user}", cap, ex=2 * lease)
    return any(redis.set(f"slot:{n}:{user}", request, nx=True, ex=lease) for n in range(cap))


def release(redis, user, request):
    slots = [f"slot:{n}:{user}" for n in range(int(redis.get(f"cap:{user}") or 0))]
    redis.eval(RELEASE, len(slots), *slots, request)
