<?php
// Symfony's RateLimiter, with its state and its lock in Redis. Start it with: php -S 127.0.0.1:$PORT
require "Symfony/Component/Cache/autoload.php";
require "Symfony/Component/RateLimiter/autoload.php";

use Symfony\Component\Cache\Adapter\RedisAdapter;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\Store\RedisStore;
use Symfony\Component\RateLimiter\RateLimiterFactory;
use Symfony\Component\RateLimiter\Storage\CacheStorage;

$redis = RedisAdapter::createConnection(getenv("REDIS_URL"));
$period = getenv("PERIOD") ?: 10;
$limiters = new RateLimiterFactory(
    ["id" => "api", "policy" => "fixed_window", "limit" => 5, "interval" => "$period seconds"],
    new CacheStorage(new RedisAdapter($redis)),
    new LockFactory(new RedisStore($redis)),
);

$limit = $limiters->create($_SERVER["REMOTE_ADDR"])->consume();
if (!$limit->isAccepted()) {
    http_response_code(429);
    header("Retry-After: " . ($limit->getRetryAfter()->getTimestamp() - time()));
}
echo $limit->isAccepted() ? "hello" : "slow down";
