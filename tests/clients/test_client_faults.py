"""The same faults, for the C++, Python and TypeScript clients.

Each has a driver, `driver MODE NAME`, which prints "CODE: message" and exits with 1 at an error.

send       sends numbered events to NAME-0 to NAME-9, a hundred at once, until STOP_FILE exists
watch      prints the id and revision of each change to those instances
subscribe  the same and the delivery id, with a lease of 1 s; it hangs after the event HANG_AT
work       does the tasks of machines/chore.yaml, four at once, with a lease of 0.6 s
"""

import collections
import json
import time
from pathlib import Path

import faults
import pytest
from relay import Relay

from harness import run, wait_for

MACHINES = Path(__file__).parent / "machines"
TOKENS = {role: f"{role}-0123456789abcdef" for role in ["read", "write", "admin"]}
CLIENTS = ["cpp", "python", "node"]


@pytest.fixture
def stop_file(tmp_path):
    return tmp_path / "stop"


@pytest.fixture
def drive(drivers, spawn, stop_file):
    """drive(mode, address) starts each client, or those named, and gives them by name."""

    def start(mode, address, names=CLIENTS, **variables):
        variables |= {"STATEHIVE_SERVER": address, "STOP_FILE": str(stop_file)}
        return {name: spawn(*drivers[name], mode, name, **variables) for name in names}

    return start


@pytest.fixture
def hive(start_server, tmp_path):
    return start_server(definitions=MACHINES, store=tmp_path / "store")


def lines_of(process):
    return process.stdout.split("\n")[:-1]


def await_each(processes, condition, what):
    for name, process in processes.items():

        def holds(name=name, process=process):
            assert process.popen.poll() is None, f"{name}: {process.stderr}"
            return condition(name, lines_of(process))

        wait_for(holds, f"{name} {what}")


def await_progress(processes, lines=3):
    before = {name: len(lines_of(process)) for name, process in processes.items()}
    await_each(processes, lambda name, now: len(now) >= before[name] + lines, "to go on")


def assert_all_fail(processes, error):
    for name, process in processes.items():
        assert process.wait() == 1, name
        assert process.stderr.splitlines()[-1].startswith(error), name


def revisions_heard(listener, expected, may_repeat=False):
    """Waits for the last revision of each instance. A repeat must have the same delivery id."""

    def heard():
        assert listener.popen.poll() is None, listener.stderr
        lines, revisions = lines_of(listener)[1:], collections.defaultdict(list)
        for line in dict.fromkeys(lines) if may_repeat else lines:
            revisions[line.split()[0]].append(int(line.split()[1]))
        return revisions

    wait_for(lambda: all(r[-1] in got[i] for got in [heard()] for i, r in expected.items()), "all")
    return heard()


@pytest.fixture
def traffic(drive, stop_file):
    """traffic(address) starts senders and listeners. It gives a probe, and a check for the end."""

    def start(address):
        watchers = drive("watch", address)
        await_each(watchers, lambda _, lines: lines, "to watch")
        subscribers = drive("subscribe", address)
        await_each(subscribers, lambda _, lines: lines, "to subscribe")
        senders = drive("send", address)

        def goes_on():
            await_progress(senders)
            await_progress(watchers, 100)
            await_progress(subscribers, 100)

        def check(server):
            goes_on()
            stop_file.touch()
            for name, sender in senders.items():
                assert sender.wait() == 0, sender.stderr
                sent = int(lines_of(sender)[-1].split()[1])
                instances = server.cli_lines("list", "--id-prefix", name)
                assert [i["variables"] for i in instances] == [{"count": sent, "strays": 0}] * 10
                every = {i["id"]: list(range(1, sent + 2)) for i in instances}
                assert revisions_heard(watchers[name], every) == every, name
                assert revisions_heard(subscribers[name], every, may_repeat=True) == every, name

        goes_on()
        return goes_on, check

    return start


def test_kills_and_stops_of_the_server_lose_repeat_and_reorder_nothing(hive, traffic):
    goes_on, check = traffic(hive.address)
    for end in ["kill", "stop", "kill"]:
        getattr(hive.process, end)()
        hive.start()
        goes_on()
    check(hive)


def test_commands_whose_answers_were_lost_are_applied_once(hive, traffic):
    way = Relay(int(hive.address.split(":")[1]))
    _, check = traffic(f"127.0.0.1:{way.port}")
    way.lose_answers()
    time.sleep(0.3)
    hive.crash_and_restart()
    check(hive)


@pytest.mark.parametrize("fault", [faults.kill, faults.freeze, faults.cut_off_from_the_database])
def test_the_fault_of_one_node_is_only_a_pause(start_cluster, traffic, fault):
    cluster = start_cluster(2, definitions=MACHINES, lease="2s")
    ways = [Relay(int(server.address.split(":")[1])) for server in cluster.servers]
    ways[1].cut()  # So that every stream begins on the node that fails.
    _, check = traffic("ipv4:" + ",".join(f"127.0.0.1:{way.port}" for way in ways))
    ways[1].mend()
    with fault(cluster, cluster.nodes[0]):
        check(cluster.servers[1])


@pytest.mark.parametrize("mode", ["send", "watch", "subscribe"])
def test_an_outage_longer_than_the_timeout_is_an_error(hive, drive, mode):
    clients = drive(mode, hive.address, TIMEOUT_SECONDS="2")
    await_each(clients, lambda _, lines: lines, "to start")
    hive.process.kill()
    assert_all_fail(clients, "UNAVAILABLE: ")


@pytest.mark.parametrize("mode", ["send", "watch", "subscribe", "work"])
def test_a_wrong_address_fails_at_once(hive, drive, mode):
    hive.process.kill()
    clients = drive(mode, hive.address, TIMEOUT_SECONDS="1000")
    assert_all_fail(clients, f"UNAVAILABLE: cannot connect to {hive.address}")


def test_a_watch_says_when_its_place_in_history_is_gone(start_server, drive):
    server = start_server(definitions=MACHINES)
    watchers = drive("watch", server.address)
    await_each(watchers, lambda _, lines: lines, "to watch")
    server.crash_and_restart()  # Its store was in memory.
    assert_all_fail(watchers, "OUT_OF_RANGE: ")


def test_what_a_dead_subscriber_had_not_finished_goes_to_the_next(hive, drive):
    first = drive("subscribe", hive.address, HANG_AT="next")
    await_each(first, lambda _, lines: lines, "to subscribe")
    for name in CLIENTS:
        hive.cli("create", "ordered", name)
    await_each(first, lambda _, lines: len(lines) == 2, "to hear of the creation")
    for name in CLIENTS:
        hive.cli("send", name, "next", '{"n": 1}')
    await_each(first, lambda _, lines: len(lines) == 3, "to hang")
    for name, subscriber in first.items():
        subscriber.kill()
        hive.cli("send", name, "next", '{"n": 2}')
    hive.crash_and_restart()
    for name, second in drive("subscribe", hive.address).items():
        assert revisions_heard(second, {name: [2, 3]}) == {name: [2, 3]}
        assert lines_of(second)[1] == lines_of(first[name])[2]


def test_a_subscriber_that_lost_its_lease_joins_again(hive, drive):
    frozen = drive("subscribe", hive.address)
    await_each(frozen, lambda _, lines: lines, "to subscribe")
    for name, subscriber in frozen.items():
        subscriber.freeze()
        hive.cli("create", "ordered", name)
    others = drive("subscribe", hive.address)
    await_each(others, lambda _, lines: len(lines) == 2, "to take over")
    for name, subscriber in frozen.items():
        others[name].kill()
        subscriber.thaw()
        hive.cli("send", name, "next", '{"n": 1}')
    for name, subscriber in frozen.items():
        revisions_heard(subscriber, {name: [2]})


def test_a_subscriber_says_when_its_subscription_is_gone(hive, drive):
    subscribers = drive("subscribe", hive.address)
    await_each(subscribers, lambda _, lines: lines, "to subscribe")
    for name in CLIENTS:
        hive.cli("subscriptions", "delete", name)
    assert_all_fail(subscribers, "NOT_FOUND: ")


def test_tls_and_tokens(start_server, drive, tmp_path):
    certificate, key, tokens = tmp_path / "server.crt", tmp_path / "server.key", tmp_path / "tokens"
    tokens.write_text("".join(f"{role} {token}\n" for role, token in TOKENS.items()))
    run(
        *["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost"],
        *["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
        *["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate],
    )
    server = start_server(definitions=MACHINES, tokens=tokens, tls_cert=certificate, tls_key=key)
    address = server.address.replace("127.0.0.1", "localhost")

    def send(token):
        return drive("send", address, STATEHIVE_CA=str(certificate), STATEHIVE_TOKEN=token)

    assert_all_fail(send(""), "UNAUTHENTICATED: ")
    assert_all_fail(send(TOKENS["read"]), "PERMISSION_DENIED: ")
    assert_all_fail(drive("send", address), "UNAVAILABLE: cannot connect")
    await_progress(send(TOKENS["write"]))


def test_no_token_is_sent_in_clear_to_an_address_not_known_to_be_loopback(hive, drive):
    # IPv6's way to write 127.0.0.1, so a client that did connect would reach only our own server.
    address = hive.address.replace("127.0.0.1", "[::ffff:7f00:1]")
    senders = drive("send", address, STATEHIVE_TOKEN=TOKENS["write"])
    assert_all_fail(senders, "INVALID_ARGUMENT: the token would cross the network")


def create_chore(server, name, how):
    server.cli("create", "chore", name, "--vars", json.dumps({"how": how}))


def result_of(server, name, state):
    wait_for(lambda: server.cli_json("get", name)["states"] == [state], f"{name} to be {state}")
    return server.cli_json("get", name)["variables"]["result"]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_worker_reports_results_and_errors_and_hears_of_cancellation(hive, drive, client):
    create_chore(hive, "early", "square")
    worker = drive("work", hive.address, [client])
    for how in ["fail", "flood", "wait"]:
        create_chore(hive, how, how)
    assert result_of(hive, "early", "done") == {"square": 9}
    assert result_of(hive, "fail", "failed") == {"error": "it broke"}
    assert result_of(hive, "flood", "failed")["error"].startswith("the task's output was refused")
    await_each(worker, lambda _, lines: "started wait" in lines, "to start")
    hive.cli("send", "wait", "abandon")
    await_each(worker, lambda _, lines: "cancelled wait" in lines, "to cancel")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_handler_runs_once_through_a_crash_and_a_pause(
    start_server, drive, stop_file, tmp_path, client
):
    hive = start_server(definitions=MACHINES, store=tmp_path / "store", clock="manual")
    worker = drive("work", hive.address, [client])
    create_chore(hive, "slow", "wait")
    await_each(worker, lambda _, lines: lines, "to start")
    hive.crash_and_restart()
    hive.cli("pause", "slow")
    stop_file.touch()
    create_chore(hive, "next", "square")
    assert result_of(hive, "next", "done") == {"square": 9}
    hive.cli("resume", "slow")
    assert result_of(hive, "slow", "done") == {"square": 9}
    assert lines_of(worker[client]) == ["started slow", "started next"]


def test_workers_keep_their_leases_and_take_over_from_one_that_dies(hive, drive, stop_file):
    workers = drive("work", hive.address)
    hive.cli("create", "chore", "c", "--count", 12, "--vars", '{"how": "wait"}')
    await_each(workers, lambda _, lines: len(lines) == 4, "to take its share")
    time.sleep(1.5)
    assert [len(lines_of(worker)) for worker in workers.values()] == [4, 4, 4]
    workers.pop("python").kill()
    stop_file.touch()
    wait_for(lambda: hive.count("--state", "done") == 12, "all tasks")
    started = [line for worker in workers.values() for line in lines_of(worker)]
    assert sorted(started) == sorted(f"started c-{n}" for n in range(1, 13))
