-- Everything of a task that can move, read in one step. Unlike a transaction, this works on a full Redis.
-- KEYS are in the order below. ARGV has the task's name, and how the keys of inboxes and posts begin.
local tasks, classes, receipt, status, open, windows, kept, late_queue, rejections, deleted, steering = unpack(KEYS)
local name, inbox, posts = unpack(ARGV)

local waiting = {redis.call("LRANGE", late_queue, 0, -1)}
for _, start in ipairs(redis.call("HKEYS", open)) do
  waiting[#waiting + 1] = redis.call("LRANGE", inbox .. start, 0, -1)
end
-- The latest window may be provisional, and then its posts can be replaced.
local latest = redis.call("ZRANGE", windows, -1, -1, "WITHSCORES")[2]

return {
  redis.call("HGET", tasks, name),
  redis.call("GET", classes),
  redis.call("HGETALL", receipt),
  redis.call("HGETALL", status),
  redis.call("HGETALL", open),
  redis.call("ZRANGE", windows, 0, -1),
  latest and redis.call("HGETALL", posts .. latest) or {},
  redis.call("ZRANGE", kept, 0, -1),
  waiting,
  redis.call("LRANGE", rejections, 0, -1),
  redis.call("ZRANGE", deleted, 0, -1),
  redis.call("GET", steering),
}
