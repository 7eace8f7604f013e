"""Offered ten times what it can serve, a server refuses the excess, keeps its timers on time and
its memory flat, and recovers at once. Run with -s to see the figures.

The commands are costly and the requests are serialized beforehand, so that one Python process can
outrun the server's one worker. Each test measures that it did.
"""

import collections
import itertools
import math
import threading
import time

import grpc
import pytest
from gauges import FULL, MB, connect, lateness

SECONDS = 20 if FULL else 8
SERVICE = "/statehive.v1.StateHiveService/"
EXHAUSTED = grpc.StatusCode.RESOURCE_EXHAUSTED
MACHINES = [
    """
    id: grinder
    context: {sum: 0}
    on:
      grind: {do: 'for (let i = 0; i < event.data.rounds; i++) sum += Math.sin(i * 1e99)'}
    """,
    """
    id: blinker
    initial: lit
    states: {lit: {after: {100ms: dark}}, dark: {after: {100ms: lit}}}
    """,
]
MOST_ROUNDS = 60_000  # Nearly a step's whole budget.


@pytest.fixture
def server(start_server, pb, tmp_path):
    server = start_server(threads=1, store=tmp_path / "store")
    for text in MACHINES:
        file = pb.SourceFile(path="machine.yaml", text=text)
        server.stub.PutDefinition(pb.PutDefinitionRequest(files=[file]))
    server.cli("create", "grinder", "grinder")
    server.cli("create", "blinker", "blinker", "--count", 200)
    return server


def batch(pb, commands, rounds, padding=0):
    command = pb.Command(instance_id="grinder", event={"name": "grind"})
    command.event.data.update({"rounds": rounds, "padding": "x" * padding})
    return pb.ApplyCommandsRequest(commands=[command] * commands).SerializeToString()


def seconds_to_serve(call, request):
    """Of one call, with enough others under way that the worker is never idle."""
    started, served = time.monotonic(), 0
    while time.monotonic() - started < 0.5:
        served += len([future.result() for future in [call.future(request) for _ in range(4)]])
    return (time.monotonic() - started) / served


class Vitals:
    """Watches memory and timers for as long as a load lasts, and checks the recovery after it."""

    def __init__(self, server, pb):
        self.server, self.pb = server, pb
        self.lateness_before = lateness(server)
        self.started = time.monotonic()
        self.peaks = [0, 0]  # Of each half of the time.

    def running(self):
        elapsed = time.monotonic() - self.started
        half = int(elapsed > SECONDS / 2)
        self.peaks[half] = max(self.peaks[half], self.server.process.resident_bytes())
        return elapsed < SECONDS

    def is_served(self):
        try:
            request = self.pb.GetInstanceRequest(instance_id="grinder")
            return self.server.stub.GetInstance(request, timeout=10)
        except grpc.RpcError as error:
            assert error.code() == EXHAUSTED

    def check(self):
        stopped = time.monotonic()
        while not self.is_served() and time.monotonic() - stopped < 10:
            time.sleep(0.01)
        recovery = time.monotonic() - stopped
        fired = {le: n - self.lateness_before[le] for le, n in lateness(self.server).items()}
        p99 = min(le for le, count in fired.items() if count >= 0.99 * fired[math.inf])
        first, second = (peak // MB for peak in self.peaks)
        print(
            f"timers: 99% within {p99} s; {first} then {second} MB; served after {recovery:.2f} s"
        )
        assert fired[math.inf] > 0.9 * 200 * SECONDS * 10
        assert p99 <= 0.1
        assert second < 1.25 * first + 20
        assert recovery < 2


@pytest.mark.parametrize(
    ("commands", "rounds", "padding", "connections"),
    [
        pytest.param(1, MOST_ROUNDS, 0, 1, id="unary calls"),
        pytest.param(1, MOST_ROUNDS, 0, 300, id="many connections"),
        pytest.param(1000, 2000, 0, 4, id="batches"),
        pytest.param(20, MOST_ROUNDS, 100_000, 4, id="large requests"),
    ],
)
def test_calls_past_what_it_can_serve_are_refused(
    server, pb, commands, rounds, padding, connections
):
    request = batch(pb, commands, rounds, padding)
    method = "ApplyCommands"
    if commands == 1:
        event = pb.ApplyCommandsRequest.FromString(request).commands[0].event
        single = pb.SendEventRequest(instance_id="grinder", event=event.name, data=event.data)
        method, request = "SendEvent", single.SerializeToString()
    channels = [connect(server) for _ in range(connections)]
    calls = itertools.cycle([channel.unary_unary(SERVICE + method) for channel in channels])
    interval = seconds_to_serve(next(calls), request) / 11

    vitals, futures = Vitals(server, pb), []
    while vitals.running():
        due = (time.monotonic() - vitals.started) / interval
        futures += [next(calls).future(request) for _ in range(int(due) - len(futures))]
        time.sleep(0.005)
    vitals.check()

    codes = collections.Counter(future.code() for future in futures)
    if commands > 1:  # A batch that was let in may yet be refused, command by command.
        for future in futures:
            if future.code() == grpc.StatusCode.OK:
                first = pb.ApplyCommandsResponse.FromString(future.result()).results[0]
                codes[grpc.StatusCode.OK] -= first.code != 0
                codes[EXHAUSTED] += first.code == EXHAUSTED.value[0]
    served = codes[grpc.StatusCode.OK]
    print(f"offered {len(futures) * interval * 11 / SECONDS:.1f} times its capacity,", end=" ")
    print(f"{len(futures)} calls, of which it served {served}")
    assert served + codes[EXHAUSTED] == len(futures)
    assert len(futures) * interval * 11 >= 10 * SECONDS
    # It went on working. Where cores are few, the load itself takes some from it.
    assert len(futures) / 50 < served < len(futures) / 2
    for channel in channels:
        channel.close()


def test_streams_are_held_back_and_lose_nothing(server, pb):
    request = batch(pb, 10, MOST_ROUNDS // 10, padding=1000)
    codes = collections.Counter()

    def read(stream):
        try:
            for response in stream:
                codes.update(r.code for r in pb.StreamCommandsResponse.FromString(response).results)
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.CANCELLED

    vitals = Vitals(server, pb)
    channels = [connect(server) for _ in range(20)]
    # Each sends without end, as fast as the server lets it.
    streams = [
        channel.stream_stream(SERVICE + "StreamCommands")(itertools.repeat(request))
        for channel in channels
    ]
    readers = [threading.Thread(target=read, args=[stream]) for stream in streams]
    for reader in readers:
        reader.start()
    while vitals.running():
        time.sleep(0.05)
    for stream, reader, channel in zip(streams, readers, channels, strict=True):
        stream.cancel()
        reader.join()
        channel.close()
    vitals.check()
    assert list(codes) == [0]
