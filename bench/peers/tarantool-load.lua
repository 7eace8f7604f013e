-- `tarantool tarantool-load.lua PORT COUNT IN_FLIGHT BATCH SECONDS` calls `step` from a fiber for
-- each call in flight. The fibers share one connection, which pipelines their calls.
local clock, fiber = require("clock"), require("fiber")
local count, in_flight, batch = tonumber(arg[2]), tonumber(arg[3]), tonumber(arg[4])
local connection = require("net.box").connect("127.0.0.1:" .. arg[1])

local ids = {}
for number = 1, count do
  local place = math.random(number)
  ids[number] = ids[place]
  ids[place] = "flat-" .. number
end

local sent, start = 0, clock.monotonic()
local function send()
  local some = {}
  while clock.monotonic() - start < tonumber(arg[5]) do
    for index = 1, batch do
      some[index] = ids[sent % count + 1]
      sent = sent + 1
    end
    assert(#connection:call("step", {some, "next"}) == batch)
  end
end

local senders = {}
for index = 1, in_flight do
  senders[index] = fiber.new(send)
  senders[index]:set_joinable(true)
end
for _, sender in ipairs(senders) do
  assert(sender:join())
end
print(string.format('{"eventsPerSecond": %f}', sent / (clock.monotonic() - start)))
os.exit(0)
