"""Every kind of hog, a definition that grows without end and a flood of connections, all at once
under a 1 GB limit and through a kill -9. Bystanders must not notice. Run with -s for the figures.
"""

import contextlib
import re
import resource
import socket
import threading
import time

import grpc
from gauges import FULL, MB, connect

from harness import wait_for

SECONDS = 30 if FULL else 12
LIMIT = 1000 * MB
BYSTANDERS = 200


def spin(rounds):
    return f"let sum = 0; for (let i = 0; i < {rounds}; i++) sum += i; n = 1 - n"


def hog(name):
    """Burns time on ticks, on commands and on messages, and sends without end."""
    return f"""
    id: {name}
    context: {{n: 0}}
    tagRules: {{Busy: {{}}}}
    systems: [{{with: [Busy], do: '{spin(30_000)}'}}]
    on:
      burn: {{do: '{spin(100_000)}'}}
      spread: {{do: 'for (let i = 1; i <= 2000; i++) send("{name}-" + i, "burn")'}}
      chatter:
        do: for (let i = 0; i < 2; i++) send("{name}-" + Math.ceil(random() * 2000), "chatter")
    """


HOGS = ["ticker", "spreader", "chatterer"]
MACHINES = [
    *map(hog, HOGS),
    """
    id: hoarder
    context: {kept: []}
    initial: a
    states:
      a:
        after:
          200ms:
            target: a
            reenter: true
            do: 'for (let i = 0; i < 30; i++) kept.push({i, text: "x".repeat(500) + random()})'
    """,
    """
    id: spinner
    initial: a
    onFault: over
    deleteAfterDone: 0
    states: {a: {after: {0: b}}, b: {after: {0: a}}, over: {type: final}}
    """,
    # A timer's step has its deadline as its time, so the tick that it wakes reads the real one.
    """
    id: bystander
    context: {due: 0, fired: 0, late: 0, heard: 0}
    tagRules: {Woken: {}}
    systems:
      - with: [Woken]
        do: fired += 1; if (now() - due > 2000 / 60) late += 1; removeTag('Woken')
    on:
      greet: {do: "send('bystander-1', 'hear')"}
      hear: {do: heard += 1}
      reset: {do: fired = 0; late = 0; removeTag('Woken')}
    initial: a
    states: {a: {after: {110ms: {target: a, reenter: true, do: "due = now(); addTag('Woken')"}}}}
    """,
]


def pester(server, pb, stop):
    """Keeps costly commands, loops of timers and fresh connections coming."""
    host, port = server.address.rsplit(":", 1)
    send = connect(server).unary_unary("/statehive.v1.StateHiveService/ApplyCommands")
    burns = [pb.Command(instance_id=f"spreader-{n}", event={"name": "burn"}) for n in range(1, 99)]
    spins = [pb.Command(instance_id=f"s{n}", create={"definition": "spinner"}) for n in range(5)]
    request = pb.ApplyCommandsRequest(commands=burns + spins).SerializeToString()
    calls, sockets = [], []
    while not stop.wait(0.1):
        calls = [call for call in calls if not call.done()] + [send.future(request, timeout=10)]
        for _ in range(50):
            with contextlib.suppress(OSError):
                sockets.append(socket.create_connection((host, port), timeout=0.1))
        while len(sockets) > 3000:
            sockets.pop(0).close()
    for each in sockets:
        each.close()


def live_beside_them(server, pb):
    """Gives how many greetings the bystanders sent."""
    for name, event in [("spreader-1", "spread"), ("chatterer-1", "chatter")]:
        with contextlib.suppress(grpc.RpcError):
            server.stub.SendEvent(pb.SendEventRequest(instance_id=name, event=event))
    server.cli("broadcast", "event", "reset", "--definition", "bystander")
    stop = threading.Event()
    pest = threading.Thread(target=pester, args=(server, pb, stop))
    pest.start()
    waits = []
    try:
        for end in [time.monotonic() + SECONDS]:
            while (started := time.monotonic()) < end:
                name = f"bystander-{len(waits) % BYSTANDERS + 1}"
                request_id = f"{end}/{len(waits)}"
                server.stub.SendEvent(
                    pb.SendEventRequest(instance_id=name, event="greet", request_id=request_id),
                    timeout=5,
                )
                waits.append(time.monotonic() - started)
                stop.wait(0.01)
        instances = server.cli_lines("list", "--definition", "bystander")
    finally:
        stop.set()
        pest.join()

    assert {instance["status"] for instance in instances} == {"RUN_STATUS_RUNNING"}
    fired, late = (sum(i["variables"][name] for i in instances) for name in ["fired", "late"])
    with open(f"/proc/{server.process.popen.pid}/status") as status:
        peak = int(re.search(r"VmHWM:\s+(\d+) kB", status.read())[1]) * 1024
    print(
        f"{late} of {fired} timers over two ticks late; 99% of {len(waits)} calls within "
        f"{sorted(waits)[len(waits) * 99 // 100] * 1000:.0f} ms; peak {peak / MB:.0f} MB; "
        f"{server.count('--definition', 'hoarder', '--status', 'faulted')} hoarders faulted"
    )
    assert fired > 0.9 * BYSTANDERS * SECONDS / 0.11
    assert peak < LIMIT
    return len(waits)


def test_bystanders_notice_nothing(start_server, pb, tmp_path):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = start_server(store=tmp_path / "store", max_memory=f"{LIMIT}B")
    for text in MACHINES:
        file = pb.SourceFile(path="machine.yaml", text=text)
        server.stub.PutDefinition(pb.PutDefinitionRequest(files=[file]))
    for name, count in [("bystander", BYSTANDERS), *((name, 2000) for name in HOGS)]:
        server.cli("create", name, name, "--count", count)
    server.cli("broadcast", "tag", "+Busy", "--definition", "ticker")
    server.cli("create", "hoarder", "hoarder", "--count", 5000)

    greetings = live_beside_them(server, pb)
    server.crash_and_restart()
    grpc.channel_ready_future(server.channel).result(10)
    greetings += live_beside_them(server, pb)

    def heard():
        return server.cli_json("get", "bystander-1")["variables"]["heard"]

    wait_for(lambda: heard() >= greetings, "the last greetings")
    assert heard() == greetings
    assert server.count("--definition", "hoarder", "--status", "faulted") > 0
    busy = dict(re.findall(r'busy_seconds_total\{definition="(.*)"\} (\S+)', server.metrics()))
    print("busy seconds:", busy)
    assert float(busy["ticker"]) > 5 * float(busy["bystander"])
