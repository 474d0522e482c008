-- Everything of a task that can move, read in one step. Unlike a transaction, this works on a full Redis.
-- KEYS are in the order below. ARGV has the task's name, how the keys of inboxes and posts begin, the lowest
-- score of the windows that are wanted, and whether the posts of open windows are.
local tasks, classes, receipt, status, open, windows, kept, late_queue, rejections, deleted, steering, weights =
  unpack(KEYS)
local name, inbox, posts, from, open_posts = unpack(ARGV)

local waiting = {redis.call("LRANGE", late_queue, 0, -1)}
for _, start in ipairs(open_posts == "1" and redis.call("HKEYS", open) or {}) do
  waiting[#waiting + 1] = redis.call("LRANGE", inbox .. start, 0, -1)
end
-- The latest window may be provisional, and then its posts can be replaced.
local documents = redis.call("ZRANGEBYSCORE", windows, from, "+inf")
local latest = redis.call("ZRANGE", windows, -1, -1, "WITHSCORES")[2]

return {
  redis.call("HGET", tasks, name),
  redis.call("GET", classes),
  redis.call("HGETALL", receipt),
  redis.call("HGETALL", status),
  redis.call("HGETALL", open),
  redis.call("ZCARD", windows),
  redis.call("HKEYS", weights),
  documents,
  #documents > 0 and redis.call("HGETALL", posts .. latest) or {},
  redis.call("ZRANGE", kept, 0, -1),
  waiting,
  redis.call("LRANGE", rejections, 0, -1),
  redis.call("ZRANGE", deleted, 0, -1),
  redis.call("GET", steering),
}
