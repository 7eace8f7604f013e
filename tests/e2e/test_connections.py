"""Connections between the server and its clients: floods, signals, silence, proxies, odd bytes."""

import collections
import concurrent.futures
import contextlib
import resource
import signal
import socket
import threading

import grpc
import pytest

from harness import BIN, MACHINES, PATIENCE_SECONDS, Server, require_tool, run, wait_for


def address_of(server):
    host, port = server.address.rsplit(":", 1)
    return host, int(port)


def test_a_flood_of_connections_leaves_the_store_its_descriptors(spawn, stubs, pb, tmp_path):
    def limited(*command):
        return spawn("prlimit", "--nofile=256:256", *command)

    server = Server(limited, definitions=MACHINES, store=tmp_path / "store")
    create = pb.CreateInstanceRequest(instance_id="c", create={"definition": "counter"})
    server.stub.CreateInstance(create)
    with contextlib.ExitStack() as flood:
        for _ in range(400):
            flood.enter_context(socket.create_connection(address_of(server)))
        server.process.await_log("turning connections away|Too many open files")
        # Enough for the store to begin new files.
        request = pb.SendEventRequest(instance_id="c", event="add")
        request.data["padding"] = "x" * 900_000
        for _ in range(100):
            server.stub.SendEvent(request)
        assert "statehive_serving 1" in server.metrics()
    wait_for(lambda: server.cli("health", "--timeout=1s", code=None).returncode == 0, "room", 10)


def test_it_accepts_again_after_it_had_no_descriptor_at_all(server):
    pid = server.process.popen.pid
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, before[1]))
    with socket.create_connection(address_of(server)):
        server.process.await_log("Too many open files")
    resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
    assert server.cli("health", "--timeout=10s").stdout == "serving\n"


def test_sighup_is_logged_and_stops_nothing(server):
    for count in (1, 2):
        server.process.popen.send_signal(signal.SIGHUP)
        server.process.await_log(rf"(?s)(ignoring SIGHUP.*){{{count}}}")
    assert server.cli("health").stdout == "serving\n"
    assert server.process.stop() == 0


def test_calls_that_meet_a_stop_get_unavailable(start_server, pb):
    server = start_server(definitions=MACHINES)
    send = pb.SendEventRequest(
        instance_id="c", event="add", create_if_missing={"definition": "counter"}
    )
    codes = collections.Counter()

    def call_until(stopped):
        while not stopped.is_set():
            calls = [server.stub.SendEvent.future(send) for _ in range(100)]
            calls += [server.stub.GetStats.future(pb.GetStatsRequest()) for _ in range(10)]
            codes.update(call.code() for call in calls)

    for _ in range(10):
        codes[grpc.StatusCode.OK] = 0
        grpc.channel_ready_future(server.channel).result(PATIENCE_SECONDS)
        stopped = threading.Event()
        with concurrent.futures.ThreadPoolExecutor() as pool:
            for _ in range(3):
                pool.submit(call_until, stopped)
            try:
                wait_for(lambda: codes[grpc.StatusCode.OK] > 300, "the calls to begin")
                assert server.process.stop() == 0
            finally:
                stopped.set()
        server.start()
    assert set(codes) == {grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE}, codes


def test_a_watch_notices_a_frozen_server_and_then_misses_nothing(server):
    server.cli("create", "counter", "c")
    watch = server.spawn_cli("watch", "c", "--json")
    watch.await_log("watching")
    server.process.freeze()
    wait_for(lambda: "retrying" in watch.stderr, "the watch to notice", seconds=10)
    server.process.thaw()
    server.cli("send", "c", "add")
    wait_for(lambda: '"name":"add"' in watch.stdout.replace(" ", ""), "the change")


@pytest.fixture
def dead_proxy():
    """The URL of a port of ours that refuses connections."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.mark.parametrize("target", ["127.0.0.1:{}", "localhost:{}", "ipv4:127.0.0.1:{}"])
def test_loopback_goes_through_no_proxy(server, dead_proxy, target):
    command = [BIN / "statehive", "--server", target.format(address_of(server)[1]), "health"]
    run(*command, http_proxy=dead_proxy, https_proxy=dead_proxy, no_proxy="", no_grpc_proxy="")


def test_a_failure_to_connect_through_a_proxy_names_it(dead_proxy):
    command = [BIN / "statehive", "--server", "hive.invalid:50051", "health"]
    failed = run(*command, code=1, grpc_proxy=dead_proxy, no_proxy="", no_grpc_proxy="")
    assert "the proxy in grpc_proxy" in failed.stderr


def test_grpcurl_describes_every_service_that_reflection_lists(server):
    grpcurl = [require_tool("grpcurl"), "-plaintext", server.address]
    services = run(*grpcurl, "list").stdout.split()
    assert {"grpc.health.v1.Health", "statehive.v1.StateHiveService"} <= set(services)
    described = run(*grpcurl, "describe").stdout
    assert all(f"{service} is a service" in described for service in services)
    assert "SERVING" in run(*grpcurl, "grpc.health.v1.Health/Check").stdout
    assert "not found" in run(*grpcurl, "describe", "no.Such", code=1).stderr


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_both_versions_of_reflection_answer(server, version):
    path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    list_services = b"\x3a\x00"
    (listed,) = server.channel.stream_stream(path)(iter([list_services]), timeout=PATIENCE_SECONDS)
    assert b"statehive.v1.StateHiveService" in listed


@pytest.mark.parametrize(
    "extra",
    [b"\x7b\x08\x01\x7c", b"\x08\x05", b"\x15\x00\x00\x00\x00"],
    ids=["an unknown group", "the id as a number", "the event as a fixed32"],
)
def test_a_request_is_read_as_protobuf_reads_it(server, pb, extra):
    server.cli("create", "counter", "c")
    request = pb.SendEventRequest(instance_id="c", event="add").SerializeToString() + extra
    assert pb.SendEventRequest.FromString(request).event == "add"
    answer = server.channel.unary_unary("/statehive.v1.StateHiveService/SendEvent")(request)
    assert pb.SendEventResponse.FromString(answer).instance.variables["count"] == 1
