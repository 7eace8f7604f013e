"""Helm, a real API server with no machines behind it, and a stand-in for a kubelet."""

import json
import re
import secrets
import shlex
import ssl
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import yaml
from cluster_harness import free_port

from harness import BIN, ROOT, Process, Spawn, require_tool, run, wait_for

CHART = ROOT / "deploy"
Json = dict[str, Any]
# Pods listen on the chart's fixed ports, so each run takes loopback addresses of its own.
SUBNET = f"127.{1 + secrets.randbelow(254)}.{secrets.randbelow(256)}"
POD_IPS = [f"{SUBNET}.{host}" for host in (1, 2, 3)]


def helm(*arguments: object, values: Json | None = None, code: int = 0) -> Any:
    """It is given no kubeconfig unless the arguments name one, so it reaches no other cluster."""
    command = [require_tool("helm"), *arguments]
    if values is not None:
        command += ["--values", "-"]
    return run(*command, stdin=json.dumps(values), code=code, KUBECONFIG="/dev/null")


def render(values: Json, release: str = "hive") -> dict[str, Json]:
    """The objects of a release in the namespace `apps`, by "Kind/name"."""
    text = helm("template", release, CHART, "--namespace", "apps", values=values).stdout
    return {f"{o['kind']}/{o['metadata']['name']}": o for o in yaml.safe_load_all(text) if o}


def make_certificate(folder: Path, *names: str) -> dict[str, str]:
    """A self-signed one, as the data of a TLS Secret. `names` are such as DNS:a or IP:127.0.0.1."""
    key, certificate = folder / "tls.key", folder / "tls.crt"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test"
    alternatives = f"subjectAltName={','.join(names)}"
    run(*request.split(), "-addext", alternatives, "-keyout", key, "-out", certificate)
    pem = certificate.read_text()
    return {"tls.key": key.read_text(), "tls.crt": pem, "ca.crt": pem}


class ApiServer:
    """kube-apiserver and its etcd, on loopback."""

    def __init__(self, spawn: Spawn, folder: Path) -> None:
        make_certificate(folder, "IP:127.0.0.1")
        key, certificate = folder / "tls.key", folder / "tls.crt"
        self._token = secrets.token_hex()
        (folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        spawn(
            require_tool("etcd"),
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
        ).await_log("ready to serve client requests")
        port = free_port()
        self._url = f"https://127.0.0.1:{port}"
        self._process = spawn(
            require_tool("kube-apiserver"),
            f"--etcd-servers={clients}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # It would refuse to publish a loopback address.
            f"--secure-port={port}",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            f"--service-account-issuer={self._url}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--disable-admission-plugins=ServiceAccount",  # No controller runs to make them.
        )
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate)),
        )
        wait_for(lambda: self.has("/readyz"), "the API server", seconds=180)
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.touch(mode=0o600)
        cluster = {"server": self._url, "certificate-authority": str(certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.write_text(json.dumps(config))

    def call(self, path: str, body: Json | None = None) -> bytes:
        """Gets an object, or creates `body`. A field that Kubernetes does not know is an error."""
        request = urllib.request.Request(
            self._url + path + ("?fieldValidation=Strict" if body else ""),
            json.dumps(body).encode() if body else None,
            {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
        )
        try:
            with self._opener.open(request, timeout=60) as response:
                return bytes(response.read())
        except urllib.error.HTTPError as error:
            raise OSError(error.read().decode()) from error

    def has(self, path: str) -> bool:
        assert self._process.popen.poll() is None, self._process.stderr[-2000:]
        try:
            self.call(path)
        except OSError:
            return False
        return True


def image_environment() -> dict[str, str]:
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
    words = [word for line in re.findall(r"^ENV (.*)", text, re.M) for word in shlex.split(line)]
    return dict(word.split("=", 1) for word in words)


class Pod:
    """Runs the server with the arguments, variables and files that a StatefulSet gives a pod.

    It has a folder in place of a root, and a loopback address in place of its network and its DNS
    name. `sources` has the data of each Secret and ConfigMap, by name.
    """

    def __init__(
        self, spawn: Spawn, folder: Path, stateful_set: Json, sources: Json, number: int = 0
    ) -> None:
        self._spawn, self._root, self._sources = spawn, folder, sources
        spec = stateful_set["spec"]["template"]["spec"]
        (self.container,) = spec["containers"]
        self.name = f"{stateful_set['metadata']['name']}-{number}"
        self.ip = POD_IPS[number]
        service = f"{stateful_set['spec']['serviceName']}.{stateful_set['metadata']['namespace']}"
        self._dns_name = f"{self.name}.{service}.svc"
        claims = stateful_set["spec"].get("volumeClaimTemplates", [])
        volumes: Json = {claim["metadata"]["name"]: {} for claim in claims}
        volumes |= {volume["name"]: volume for volume in spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            self._mount(self._root / mount["mountPath"].lstrip("/"), volumes[mount["name"]])
        self._variables = image_environment()
        self._variables |= {entry["name"]: self._value(entry) for entry in self.container["env"]}
        self.process = self.start()

    def _mount(self, folder: Path, volume: Json) -> None:
        """Lays files out as a kubelet does: each is a link into a hidden folder."""
        folder.mkdir(parents=True)
        source = volume.get("secret", {}).get("secretName") or volume.get("configMap", {}).get(
            "name"
        )
        if source:
            (folder / "..data").mkdir()
            for name, content in self._sources[source].items():
                (folder / "..data" / name).write_text(content)
                (folder / name).symlink_to(f"..data/{name}")

    def _value(self, entry: Json) -> str:
        match entry:
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                return str(self._sources[name][key])
            case {"valueFrom": {"fieldRef": {"fieldPath": field}}}:
                return {"metadata.name": self.name, "status.podIP": self.ip}[field]
        return str(entry["value"])

    def _here(self, text: str) -> str:
        text = re.sub(r"\$\((\w+)\)", lambda name: self._variables[name[1]], text)
        text = re.sub(r"(^|=|unix:)(?=/)", lambda start: start[1] + str(self._root), text)
        return text.replace("0.0.0.0", self.ip).replace(self._dns_name, self.ip)

    def start(self) -> Process:
        self.process = self._spawn(
            BIN / "statehive-server",
            *map(self._here, self.container["args"]),
            **{name: self._here(value) for name, value in self._variables.items()},
        )
        return self.process

    def address(self, port_name: str) -> str:
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        return f"{self.ip}:{ports[port_name]}"

    def is_ready(self) -> bool:
        program, *arguments = self.container["readinessProbe"]["exec"]["command"]
        variables = {name: self._here(value) for name, value in self._variables.items()}
        probe = run(BIN / program, *map(self._here, arguments), code=None, **variables)
        return probe.returncode == 0

    def await_ready(self) -> None:
        self.process.await_log("serving metrics on")
        wait_for(self.is_ready, f"{self.name} to be ready")
