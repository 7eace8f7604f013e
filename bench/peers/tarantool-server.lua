-- `tarantool tarantool-server.lua FOLDER PORT COUNT` keeps that many flat machines. It syncs each
-- transaction, and keeps no history.
local targets = {next = {a = "b", b = "c", c = "a"}}

box.cfg({work_dir = arg[1], wal_mode = "fsync", readahead = 1024 * 1024})
local machines = box.schema.space.create("machines")
machines:create_index("id", {type = "hash", parts = {1, "string"}})
box.atomic(function()
  for number = 1, tonumber(arg[3]) do
    machines:insert({"flat-" .. number, "a"})
  end
end)

-- Steps the machines in one transaction.
function step(ids, event)
  local states = {}
  box.begin()
  for index, id in ipairs(ids) do
    states[index] = targets[event][machines:get(id)[2]]
    machines:replace({id, states[index]})
  end
  box.commit()
  return states
end

box.schema.user.grant("guest", "super")
box.cfg({listen = "127.0.0.1:" .. arg[2]})
