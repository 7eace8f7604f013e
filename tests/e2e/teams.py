"""Two teams on one server, and clients that give gRPC's and HTTP's answers in the same form.

An answer is JSON. A failure is {"error": CODE, "message": TEXT}.
"""

import base64
import contextlib
import http.client
import importlib
import json
import re
import signal
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import json_format

from harness import PATIENCE_SECONDS, Server, run, wait_for

Json = dict[str, Any]

# Both teams have `light`. All else of rail's has "rail" in its name, or is `crossings`, which is
# one letter away from a name that roads may use.
TOKENS = {
    "operator": "admin",
    "roads": "admin definitions=light,crossing-* ids=eu/roads/",
    "rail": "admin definitions=light,crossings,rail-* ids=eu/rail/",
}

MACHINE = """
context: {OWN_count: 0, load: 1, pings: 0, heard: []}
initial: idle
on:
  weigh: {do: load = event.data.load}
  ping: {do: pings += 1}
  relay: {do: "send(event.data.to, 'ping')"}
  breed: {do: "spawn(event.data.definition, event.data.to)"}
  statehive.undelivered: {do: heard.push(event.data.reason)}
  statehive.spawn.failed: {do: heard.push(event.data.reason)}
states:
  idle: {on: {work: OWN_busy, survey: surveying}}
  surveying: {invoke: {src: Survey}}
  OWN_busy:
    tags: [OWN_tag]
    entry: [OWN_action]
    invoke: {src: Repair, onDone: idle}
"""


def secret_of(name: str) -> str:
    return f"{name}-0123456789abcdef"


def write_tokens(path: Path, tokens: dict[str, str]) -> Path:
    """`tokens` has the role and the settings of each name."""
    parts = {name: line.partition(" ") for name, line in tokens.items()}
    path.write_text(
        "".join(
            f"{role} {secret_of(name)} name={name} {settings}\n"
            for name, (role, _, settings) in parts.items()
        )
    )
    return path


def reload(server: Server, kind: str = "tokens") -> str:
    """Sends SIGHUP, and gives what the log says of the tokens or of the certificates."""
    pattern = rf"((?:reloaded the|keeping the old) {kind}.*)\n"
    earlier = len(re.findall(pattern, server.process.stderr))
    server.process.popen.send_signal(signal.SIGHUP)
    return str(
        wait_for(lambda: re.findall(pattern, server.process.stderr)[earlier:], "a reload")[0]
    )


def make_certificate(folder: Path, name: str) -> tuple[Path, Path]:
    """Gives a self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    run(
        *["openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}"],
        *["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
        *["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
    )
    return certificate, key


def methods() -> Any:
    pb = importlib.import_module("statehive.v1.statehive_pb2")
    return pb.DESCRIPTOR.services_by_name["StateHiveService"].methods_by_name


def merge(message: Json, answer: Json) -> None:
    """Adds a message of a stream to the earlier ones."""
    for key, value in message.items():
        if key not in answer:
            answer[key] = value
        elif isinstance(value, dict):
            merge(value, answer[key])
        elif isinstance(value, list):
            answer[key] += value
        elif key == "data":
            joined = base64.b64decode(answer[key]) + base64.b64decode(value)
            answer[key] = base64.b64encode(joined).decode()
        else:
            answer[key] = str(int(answer[key]) + int(value)) if key == "count" else value


class Client:
    """Calls over gRPC, with the token of that name."""

    def __init__(self, server: Server, name: str) -> None:
        self.server = server
        self._bearer = f"Bearer {secret_of(name)}"

    def stream(self, method: str, *requests: Json) -> Generator[Json, None, None]:
        pb = importlib.import_module("statehive.v1.statehive_pb2")
        messages = [json_format.ParseDict(r, getattr(pb, f"{method}Request")()) for r in requests]
        responses = self.server.channel.stream_stream(f"/statehive.v1.StateHiveService/{method}")(
            (message.SerializeToString() for message in messages),
            metadata=[("authorization", self._bearer)],
            timeout=PATIENCE_SECONDS,
        )
        try:
            for data in responses:
                yield json_format.MessageToDict(getattr(pb, f"{method}Response").FromString(data))
        except grpc.RpcError as error:
            yield {"error": error.code().name, "message": error.details()}
        finally:
            responses.cancel()

    def call(self, method: str, request: Json, until: Callable[[Json], Any] | None = None) -> Json:
        """Joins the messages of a stream, up to its end or to the first that `until` accepts."""
        answer: Json = {}
        with contextlib.closing(self.stream(method, request)) as messages:
            for message in messages:
                merge(message, answer)
                if until is not None and until(message):
                    break
        return answer

    def do(self, method: str, **request: Any) -> Json:
        answer = self.call(method, request)
        assert "error" not in answer, answer
        return answer

    def code(self, method: str, **request: Any) -> str:
        return str(self.call(method, request).get("error", "OK"))

    def put(self, name: str, own: str = "own", **more: Any) -> Json:
        return self.call("PutDefinition", source(name, own) | more)

    def apply(self, *commands: Json) -> list[str]:
        """Gives each command's code."""
        names = {code.value[0]: code.name for code in grpc.StatusCode}
        results = self.do("ApplyCommands", commands=list(commands))["results"]
        return [names[result.get("code", 0)] for result in results]

    def create(self, definition: str, *ids: str) -> list[str]:
        return self.apply(*({"instanceId": i, "create": {"definition": definition}} for i in ids))

    def send(self, instance_id: str, event: str, **data: Any) -> Json:
        return self.do("SendEvent", instanceId=instance_id, event=event, data=data)

    def await_variables(self, instance_id: str, where: str) -> Json:
        answer = self.do("WaitInstance", instanceId=instance_id, until={"where": where})
        return dict(answer["instance"]["variables"])

    def hears(self, instance_id: str, event: str, **data: Any) -> str:
        """Has the instance send or spawn, and gives the reason that comes back to it."""
        known = len(self.send(instance_id, event, **data)["instance"]["variables"]["heard"])
        return str(self.await_variables(instance_id, f"heard.length > {known}")["heard"][known])


class HttpClient(Client):
    def stream(self, method: str, *requests: Json) -> Generator[Json, None, None]:
        (request,) = requests
        address = self.server.process.await_log(r"serving HTTP on (\S+)\s")[1]
        headers = {"Content-Type": "application/json", "Authorization": self._bearer}
        connection = http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)
        with contextlib.closing(connection):
            path = f"/statehive.v1.StateHiveService/{method}"
            connection.request("POST", path, json.dumps(request), headers)
            response = connection.getresponse()
            for message in map(json.loads, response):
                error = message.get("error") if response.status == 200 else message
                yield (
                    {"error": error["code"].upper(), "message": error["message"]}
                    if error
                    else message
                )


def source(name: str, own: str = "own") -> Json:
    """A request to put MACHINE, in which some names begin with `own`."""
    return {"name": name, "files": [{"path": "it.yaml", "text": MACHINE.replace("OWN", own)}]}


def control(operation: str, **more: Any) -> Json:
    return {"control": {"operation": f"OPERATION_{operation}", **more}}


def move_in(client: Client, team: str, *definitions: str) -> None:
    """Gives the team definitions, a rollout, a subscription, and instances with a past."""
    for name in definitions:
        assert "error" not in client.put(name, team)
    assert "error" not in client.put(definitions[0], f"{team}_next", canaryPercent=0)
    client.do("PutSubscription", subscription={"name": f"{team}-feed"})
    ids = [f"eu/{team}/{name}" for name in ["own", "shared", "odd", "gone"]]
    codes = client.create(definitions[0], ids[0]) + client.create("light", *ids[1:])
    assert set(codes) == {"OK"}
    client.send(ids[0], "weigh", load=f"{team}-cargo")
    client.send(ids[2], "weigh", load=None)
    client.send(ids[2], "survey")
    client.do("SendEvent", instanceId=ids[3], event="work", requestId="first")
    client.do(
        "ApplyCommands",
        commands=[{"instanceId": one, "event": {"name": "work"}} for one in ids[:2]],
        batchId={"clientId": "anyone", "sequence": 1},
    )
    assert client.apply({"instanceId": ids[3], **control("DELETE")}) == ["OK"]
