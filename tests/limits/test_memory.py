"""What the real server's memory does. Run with -s to see the figures."""

import json
import re

import pytest

from harness import wait_for

MB = 1_000_000


def records(count, salt=0):
    """JSON as applications have it: a list of small objects."""
    return [
        {"id": salt + n, "sku": f"part-{salt + n}", "price": n * 1.25, "inStock": n % 2 == 0}
        for n in range(count)
    ]


def put(server, pb, **definition):
    file = pb.SourceFile(path="machine.json", text=json.dumps(definition))
    server.stub.PutDefinition(pb.PutDefinitionRequest(files=[file]))


def create_with_records(server, pb, instances, count):
    """Gives each instance records of its own, and returns their size as JSON."""
    size = 0
    for number in range(instances):
        create = pb.Create(definition="cart")
        lines = records(count, salt=number * count)
        create.variables.update({"lines": lines})
        size += len(json.dumps(lines, separators=(",", ":")))
        server.stub.CreateInstance(
            pb.CreateInstanceRequest(instance_id=f"c{number}", create=create)
        )
    return size


def own_bytes(server):
    """Resident memory, without the program and its libraries."""
    with open(f"/proc/{server.process.popen.pid}/status") as status:
        return int(re.search(r"RssAnon:\s+(\d+) kB", status.read())[1]) * 1024


CART = {"id": "cart", "context": {"lines": [], "n": 0}, "on": {"add": {"do": "n += 1"}}}


def test_json_takes_at_most_two_and_a_half_times_its_size(start_server, pb):
    server = start_server(retention="1MiB")
    put(server, pb, **CART)
    before = own_bytes(server)
    size = create_with_records(server, pb, 500, 500)
    ratio = (own_bytes(server) - before) / size
    print(f"{size / MB:.0f} MB of JSON takes {ratio:.2f} times its size")
    assert ratio < 2.5 + 10 * MB / size  # The journal's newest entries are in memory too.


@pytest.mark.parametrize("kind", ["small", "large", "default-heavy", "broadcast"])
def test_a_restart_takes_no_more_memory(start_server, pb, tmp_path, kind):
    server = start_server(store=tmp_path / "store")
    lines = records(30) if kind == "default-heavy" else []
    put(server, pb, **CART | {"context": {"lines": lines, "n": 0}})
    if kind == "large":
        create_with_records(server, pb, 400, 800)
    else:
        server.cli("create", "cart", "c", "--count", 500_000 if kind == "small" else 20_000)
    if kind == "broadcast":
        server.cli("broadcast", "set", json.dumps({"lines": records(30)}), "--definition", "cart")
    count, before = server.count(), server.process.resident_bytes()
    server.crash_and_restart()
    after = server.process.resident_bytes()
    print(f"{kind}: {before / MB:.0f} MB, and {after / MB:.0f} MB after a restart")
    assert server.count() == count
    assert after < 1.1 * before


def test_slow_watchers_of_current_instances_hold_little(start_server, pb):
    server = start_server(shards=2)
    put(server, pb, **CART)
    create_with_records(server, pb, 300, 500)
    before = own_bytes(server)
    request = pb.WatchInstancesRequest(with_current=True)
    watches = [server.stub.WatchInstances(request) for _ in range(40)]
    seen = [instance.id for watch in watches[:1] for instance in next(watch).current]
    for watch in watches[1:]:
        next(watch)
    each = (own_bytes(server) - before) / len(watches)
    print(f"{each / MB:.2f} MB for each watcher")
    assert each < 1.5 * MB

    server.cli("broadcast", "event", "add", "--definition", "cart")
    changed = []
    for response in watches[0]:
        seen += [instance.id for instance in response.current]
        changed += [i.id for i in response.current if i.variables["n"] == 1]
        changed += [change.instance_id for change in response.changes]
        if response.caught_up:
            break
    assert len(seen) == len(set(seen)) == 300
    assert sorted(changed) == sorted(seen)


def test_request_ids_do_not_remember_the_instance(start_server, pb):
    server = start_server(threads=1, dedup_memory="100KB")
    put(server, pb, **CART)
    create_with_records(server, pb, 1, 1000)
    requests = [
        pb.SendEventRequest(instance_id="c0", event="add", request_id=str(n)) for n in range(600)
    ]
    first = [server.stub.SendEvent(request).changes for request in requests]
    again = server.stub.SendEvent(requests[300])
    assert again.duplicate and again.changes == first[300]


def test_instances_that_grow_are_faulted_and_the_store_starts_again(start_server, pb, tmp_path):
    limit = 300 * MB
    server = start_server(store=tmp_path / "store", max_memory=f"{limit}B", clock="manual")
    grow = {"target": "a", "reenter": True, "do": "log.push('x'.repeat(20000) + random())"}
    put(
        server,
        pb,
        id="weed",
        context={"log": []},
        initial="a",
        states={"a": {"after": {"1s": grow}}},
    )
    put(server, pb, **CART)
    server.cli("create", "weed", "w", "--count", 3000)
    server.cli("advance", "20s")

    def check():
        assert server.count("--status", "faulted") == 3000
        with open(f"/proc/{server.process.popen.pid}/status") as status:
            peak = int(re.search(r"VmHWM:\s+(\d+) kB", status.read())[1]) * 1024
        print(f"peak {peak / MB:.0f} MB of {limit / MB:.0f}")
        assert peak < limit

    check()
    assert "--max-memory" in server.cli_json("get", "w-1")["statusReason"]
    assert re.search(r'statehive_instance_bytes\{definition="weed"\} \d{8}', server.metrics())
    create_with_records(server, pb, 10, 10)
    server.crash_and_restart()
    check()
    server.cli("broadcast", "delete", "--definition", "weed")
    wait_for(lambda: server.process.resident_bytes() < limit / 2, "memory to be given back")


def test_a_limit_that_no_server_could_keep_is_refused(start_server):
    with pytest.raises(AssertionError, match="at least 128MiB"):
        start_server(max_memory="10MB")
