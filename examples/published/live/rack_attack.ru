# Rack::Attack, with a Redis client as its store. Start it with: puma -b tcp://127.0.0.1:$PORT
require "rack/attack"
require "redis"

Rack::Attack.cache.store = Redis.new(url: ENV.fetch("REDIS_URL"))
Rack::Attack.throttled_response_retry_after_header = true
Rack::Attack.throttle("requests by ip", limit: 5, period: Integer(ENV.fetch("PERIOD", 10))) do |request|
  request.ip
end

use Rack::Attack
run ->(_env) { [200, { "content-type" => "text/plain" }, ["hello"]] }
