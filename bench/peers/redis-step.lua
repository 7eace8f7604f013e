#!lua name=flat
-- For Redis: steps the flat machine under each key, and adds each change to a stream.
local targets = {next = {a = "b", b = "c", c = "a"}}

redis.register_function("step", function(keys, arguments)
  local states = {}
  for index, key in ipairs(keys) do
    local from = redis.call("GET", key) or "a"
    local to = targets[arguments[1]][from]
    redis.call("SET", key, to)
    redis.call("XADD", "changes", "MAXLEN", "~", "1000000", "*", "id", key, "from", from, "to", to)
    states[index] = to
  end
  return states
end)
