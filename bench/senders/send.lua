-- For wrk: sends `next` to flat-1 to flat-1000 in turn.
local requests, turn = {}, 0

function init()
  for number = 1, 1000 do
    local body = '{"instanceId": "flat-' .. number .. '", "event": "next"}'
    requests[number] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end
