// INCR and then EXPIRE, at 5 per 2 s for each address. Other commands use the same pool meanwhile.
package main

import (
	"net"
	"net/http"
	"os"
	"time"

	"github.com/gomodule/redigo/redis"
)

var pool = &redis.Pool{MaxIdle: 4, Dial: func() (redis.Conn, error) {
	return redis.DialURL(os.Getenv("REDIS_URL"), redis.DialReadTimeout(200*time.Millisecond))
}}

func do(name string, arguments ...any) (int, error) {
	connection := pool.Get()
	defer connection.Close()
	return redis.Int(connection.Do(name, arguments...))
}

func limit(response http.ResponseWriter, request *http.Request) {
	address, _, _ := net.SplitHostPort(request.RemoteAddr)
	count, _ := do("INCR", "count:"+address) // 0 after an error, so it fails open
	if count == 1 {
		do("EXPIRE", "count:"+address, 2)
	}
	if count > 5 {
		response.WriteHeader(http.StatusTooManyRequests)
	}
}

func main() {
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			do("INCR", "ticks")
		}
	}()
	panic(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(limit)))
}
