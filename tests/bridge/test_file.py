"""The bridge's file, the one on its page, and the one that Compose runs."""

import json
import re
import sys
import urllib.request

import pytest
from peers import counters, free_port

from harness import BIN, ROOT, require_tool, run, wait_for

PAGE_FILE = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/bridge.md").read_text(), re.S)[1]


def check(tmp_path, text, code, encoding="utf-8", newline="\n"):
    (tmp_path / "b.yaml").write_text(text, encoding=encoding, newline=newline)
    command = [BIN / "statehive", "bridge", "--check", tmp_path / "b.yaml"]
    return run(*command, code=code, TICKETS_AUTHORIZATION="Bearer sesame")


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_file_of_the_page_is_sound_however_it_is_saved(tmp_path, encoding, newline):
    assert "has 3 routes" in check(tmp_path, PAGE_FILE, 0, encoding, newline).stdout


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("name: fleet", "", 'needs the key "name"'),
        ("name: fleet", "name: my fleet", "letters, digits"),
        ("dead_letters:", "deadletters:", 'did you mean "dead_letters"'),
        ("dead-letters/fleet", "lifts/a/events/dead", "own dead letters"),
        ("mqtt://127.0.0.1:1883", "127.0.0.1", "expected mqtt://HOST:PORT"),
        ("127.0.0.1:1883", "a:b@127.0.0.1", "expected mqtt://HOST:PORT"),
        ("1883", "1883\n  username: a\n  password: sesame", "keep a secret out of this file"),
        (
            "127.0.0.1:1883",
            "broker.example\n  username: a\n  password: {env: TICKETS_AUTHORIZATION}",
            "unencrypted",
        ),
        ("mqtt://127.0.0.1:1883", "mqtts://127.0.0.1\n  ca: nothing.pem", "nothing.pem"),
        ("/+lift/", "/#lift/", "# comes last"),
        ("+kind}", "+topic}", '"topic" is taken'),
        ("${kind}", "${kinds}", r"11:14: .*names here are: topic, payload, lift, kind"),
        ("${kind}", "${kind", "has no }"),
        ("${kind}", "[a]", "expected text"),
        ("      instance: lift-${lift}\n", "", 'needs the key "instance"'),
        ("{task: OpenTicket}", "{kafka: x}", "needs one of"),
        ("{task: OpenTicket}", "{actions: []}", "expected the name of an action"),
        ("{task: OpenTicket}", "{states: elevator, state: a}", 'unknown key "state"'),
        ("tickets.example/api", "${instance}.example/api", "may not choose the host"),
        ("tickets.example/api/lifts/", "tickets.example", "may not choose the host"),
        ("https://", "file://", "starts with http"),
        ("https://", "https://me:sesame@", "keep a secret out of the URL"),
        ("https://", "http://", "unencrypted"),
        ("{env: TICKETS_AUTHORIZATION}", "{env: UNSET}", '"UNSET" must be set'),
        ("{env: TICKETS_AUTHORIZATION}", "${input.x}", "a header is NAME: TEXT"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, right, wrong, complaint):
    assert right in PAGE_FILE
    refusal = check(tmp_path, PAGE_FILE.replace(right, wrong), 1).stderr
    assert re.search(r"b\.yaml:\d+:\d+: ", refusal)
    assert re.search(complaint, refusal), refusal
    assert "sesame" not in refusal


def test_the_compose_profile_goes_from_devices_to_a_ticket(start_server, spawn, broker, tmp_path):
    compose = [require_tool("docker-compose"), "--file", ROOT / "deploy/compose.yaml"]
    config = run(*compose, "--profile", "fleet", "config", "--format", "json").stdout
    services = json.loads(config)["services"]
    server, port = start_server(), free_port()
    here = {
        "server:50051": server.address,
        "broker:1883": f"127.0.0.1:{broker.port}",
        "tickets:8080": f"127.0.0.1:{port}",
        "broker": "127.0.0.1",
        "0.0.0.0": "127.0.0.1",
        "1883": str(broker.port),
        "8080": str(port),
    }

    def local(text):
        return re.sub("|".join(map(re.escape, here)), lambda name: here[name[0]], text)

    def start(name):
        """Runs a service's own command, on loopback and with the files that it mounts."""
        words = [*services[name]["entrypoint"]]
        for mount in services[name]["volumes"]:
            words = [re.sub(f"^{mount['target']}", mount["source"], word) for word in words]
        words = [local(word) if "/" not in word else word for word in words]
        if name == "bridge":
            (tmp_path / "bridge.yaml").write_text(
                local((ROOT / "deploy/fleet/bridge.yaml").read_text())
            )
            assert words.pop() == str(ROOT / "deploy/fleet/bridge.yaml")
            words += [tmp_path / "bridge.yaml", "--metrics-listen", "127.0.0.1:0"]
        program = {"statehive": BIN / "statehive", "python": sys.executable}.get(words[0], words[0])
        return spawn(program, *words[1:])

    assert start("elevator-definition").wait() == 0
    bridge, *_ = map(start, ["bridge", "tickets", "devices"])
    wait_for(lambda: counters(bridge, "tickets"), "the ticket")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    (ticket,) = json.load(direct.open(f"http://127.0.0.1:{port}"))
    assert ticket["title"].startswith("lift-3 has had three faults")
    wait_for(lambda: "health.alarm" in broker.retained("status/#")["status/lift-3"]["states"], "it")
    assert counters(bridge, "readings").keys() == {"delivered", "repeated"}
