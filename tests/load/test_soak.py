"""With everything coming and going, nothing grows once the history and the request ids have filled
their windows. Run with -s to see the figures."""

import statistics
import time

from gauges import FULL, MB, connect, disk_bytes, entries

SECONDS = 600 if FULL else 90
ROUNDS_A_SECOND = 4
JOBS_A_ROUND = 80

# A job holds a tag, timers and a task, and sends one message that arrives and one that does not.
JOB = """
id: NAME
context: {note: ''}
deleteAfterDone: 200ms
deleteAfterIdle: 1s
tagRules: {Hot: {duration: 1h}}
initial: working
states:
  working:
    entry: {do: "send('tally', 'started', {from: self}); send(self + '-none', 'lost')"}
    after: {1h: done}
    invoke: {src: Work, timeout: 1h, onDone: done}
    on: {finish: done}
  done: {type: final}
"""
TALLY = "{id: tally, context: {count: 0}, on: {started: {do: count += 1}}}"


def put(stub, pb, text):
    stub.PutDefinition(pb.PutDefinitionRequest(files=[{"path": "machine.yaml", "text": text}]))


def churn_jobs(stub, pb, number):
    """Of every four, one is completed, one finished by an event, one deleted and one abandoned."""
    create = pb.Create(definition=f"job-{number}")
    create.variables["note"] = f"{number} " * 200
    ids = [f"job-{number}-{job}" for job in range(JOBS_A_ROUND)]
    births = [pb.Command(instance_id=job, request_id=f"make-{job}", create=create) for job in ids]
    request = pb.ApplyCommandsRequest(commands=births, return_instances=True)
    commands = [pb.Command(instance_id=job, change_tags={"add": ["Hot"]}) for job in ids]
    for index, result in enumerate(stub.ApplyCommands(request).results):
        ending = [
            {"complete_task": {"task_id": result.instance.tasks[0].id}},
            {"event": {"name": "finish"}},
            {"control": {"operation": "OPERATION_DELETE"}},
            {"claim_task": {"task_id": result.instance.tasks[0].id, "worker": f"worker-{number}"}},
        ][index % 4]
        commands.append(pb.Command(instance_id=ids[index], **ending))
    batch_id = pb.BatchId(client_id=f"client-{number}", sequence=1)
    request = pb.StreamCommandsRequest(commands=commands, batch_id=batch_id)
    (response,) = stub.StreamCommands(iter([request]))
    assert [result.message for result in response.results if result.code] == []


def churn(server, pb, number):
    """One round, with a new connection, a new watcher and a new definition."""
    with connect(server) as channel:
        stub = type(server.stub)(channel)
        put(stub, pb, JOB.replace("NAME", f"job-{number}"))
        chosen = pb.Filter(definition=f"job-{number}")
        watch = stub.WatchInstances(pb.WatchInstancesRequest(filter=chosen, with_current=True))
        next(watch)
        churn_jobs(stub, pb, number)
        next(response for response in watch if response.changes)
        if (old := number - 10 * ROUNDS_A_SECOND) >= 0:
            stub.DeleteDefinition(pb.DeleteDefinitionRequest(name=f"job-{old}"))


def test_churn_leaves_nothing_behind(start_server, pb, tmp_path):
    store = tmp_path / "store"
    windows = {"retention": "5s,1MiB", "dedup_window": "5s"}
    durable, volatile = start_server(store=store, **windows), start_server(**windows)
    # Each with how far it may wander. RocksDB's buffers make memory wander by a tenth, which would
    # hide a slow leak, so the same load also goes to a server with the memory store.
    gauges = {
        "memory": (lambda: durable.process.resident_bytes() / MB, 10),
        "memory with no disk": (lambda: volatile.process.resident_bytes() / MB, 1),
        "disk": (lambda: disk_bytes(store) / MB, 15),
        "threads": (lambda: entries(durable, "task"), 4),
        "descriptors": (lambda: entries(durable, "fd"), 4),
        "metric lines": (lambda: durable.metrics().count("\n"), 50),
    }
    for server in (durable, volatile):
        put(server.stub, pb, TALLY)
        server.cli("create", "tally", "tally")
    readings = {name: [] for name in gauges}
    rounds = SECONDS * ROUNDS_A_SECOND
    for number in range(rounds):
        started = time.monotonic()
        churn(durable, pb, number)
        churn(volatile, pb, number)
        if number % ROUNDS_A_SECOND == 0:
            for name, (read, _) in gauges.items():
                readings[name].append(read())
        time.sleep(max(0, started + 1 / ROUNDS_A_SECOND - time.monotonic()))

    tally = durable.stub.GetInstance(pb.GetInstanceRequest(instance_id="tally")).instance
    assert tally.variables["count"] == rounds * JOBS_A_ROUND
    grown = []
    for name, (_, slack) in gauges.items():
        # The first third fills the windows. Buffers and files rise and fall, so compare their tops.
        _, middle, last = (
            statistics.quantiles(readings[name][SECONDS * n // 3 : SECONDS * (n + 1) // 3], n=20)[
                -1
            ]
            for n in range(3)
        )
        print(
            f"{name}: {middle:.1f} then {last:.1f}", *map(round, readings[name][:: SECONDS // 30])
        )
        if last > middle + slack:
            grown.append(name)
    assert grown == []
