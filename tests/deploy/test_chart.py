"""The Helm chart: what Helm and Kubernetes' API server make of it, and the servers it starts."""

import contextlib
import http.client
import json
import socket
import ssl
import tempfile
import time
from pathlib import Path

import pytest
import yaml
from chart_harness import CHART, POD_IPS, ApiServer, Pod, helm, make_certificate, render
from cluster_harness import Postgres

from harness import BIN, EXAMPLES, Process, run, wait_for

ADMIN, SCRAPER = "admin-0123456789abcdef", "scraper-0123456789abcdef"
EVERYTHING = {
    "image": {"pullSecrets": ["registry"]},
    "volume": {"storageClass": "fast"},
    "tokensSecret": "tokens",
    "tlsSecret": "tls",
    "definitionsConfigMap": "definitions",
    "http": {"enabled": True, "hosts": ["hive.example"]},
    "flags": {"max-instances": 1_000_000, "retention": "1h,100MiB", "assume-durable": False},
    "service": {"type": "LoadBalancer", "annotations": {"a": "b"}},
    "serviceMonitor": {"enabled": True, "labels": {"release": "p"}, "tokenSecret": "scraper"},
    "alerts": {"enabled": True, "labels": {"release": "p"}},
    "dashboard": {"enabled": True},
    "env": [{"name": "STATEHIVE_TICK_RATE", "value": "30"}],
    "podAnnotations": {"a": "b"},
    "podLabels": {"team": "roads"},
    "nodeSelector": {"disk": "ssd"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
}
CLUSTER = {"postgres": {"secret": "database"}}
FORMS = {
    "one": {},
    "cluster": CLUSTER,
    "one-with-everything": EVERYTHING,
    "cluster-with-everything": EVERYTHING | {"postgres": {"secret": "database", "caSecret": "ca"}},
}
each_form = pytest.mark.parametrize("form", FORMS)
OPERATOR = "monitoring.coreos.com"
LIST_DEFINITIONS = "/statehive.v1.StateHiveService/ListDefinitions"


@each_form
def test_helm_finds_no_fault(form):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=FORMS[form]).stdout


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"postgress": {"secret": "a"}}, "postgress"),
        ({"resources": {"limits": None}}, "resources.limits.memory"),
        ({"flags": {"store": "memory"}}, "flags.store"),
        ({"flags": {"listen": "0.0.0.0:1"}}, "flags.listen"),
        ({"serviceMonitor": {"tokenSecret": "a"}}, "needs a tokensSecret"),
    ],
)
def test_a_wrong_value_is_named(values, cause):
    assert cause in helm("template", CHART, values=values, code=1).stderr


def test_a_package_holds_the_alerts_and_the_dashboard_that_compose_uses(tmp_path):
    helm("package", CHART, "--destination", tmp_path)
    (package,) = tmp_path.glob("*.tgz")
    assert "compose" not in run("tar", "tf", package).stdout
    text = helm("template", "hive", package, values=EVERYTHING).stdout
    objects = {found["kind"]: found for found in yaml.safe_load_all(text)}

    dashboard = (CHART / "grafana/dashboards/statehive.json").read_text()
    assert json.loads(objects["ConfigMap"]["data"]["statehive.json"]) == json.loads(dashboard)
    rules = objects["PrometheusRule"]["spec"]
    shared = yaml.safe_load((CHART / "prometheus/rules.yml").read_text())["groups"]
    assert rules["groups"][: len(shared)] == shared


def test_the_chart_names_the_programs_version():
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert run(BIN / "statehive-server", "--version").stdout.strip() == version


def test_a_pod_that_is_down_or_missing_raises_an_alert(tmp_path):
    objects = render(EVERYTHING)
    (endpoint,) = objects["ServiceMonitor/statehive-hive"]["spec"]["endpoints"]
    (job,) = [rule["replacement"] for rule in endpoint["relabelings"] if "replacement" in rule]
    (tmp_path / "rules").write_text(json.dumps(objects["PrometheusRule/statehive-hive"]["spec"]))

    def firing(minutes, *alerts):
        return {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": f"{minutes}m",
            "exp_samples": [{"labels": f'{{alertname="{a}"}}', "value": 1} for a in alerts],
        }

    life = {
        "interval": "1m",
        "input_series": [{"series": f'up{{job="{job}",instance="a"}}', "values": "1x9 0x9 stale"}],
        "promql_expr_test": [firing(9), firing(15, "StatehiveDown"), firing(30, "StatehiveAbsent")],
    }
    (tmp_path / "test").write_text(json.dumps({"rule_files": ["rules"], "tests": [life]}))
    run("promtool", "test", "rules", tmp_path / "test")


@each_form
def test_each_selector_finds_what_it_is_for_and_nothing_of_another_release(form):
    objects, others = render(FORMS[form]), render(FORMS[form], "other")
    pod, other_pod = (
        next(o for o in release.values() if o["kind"] == "StatefulSet")["spec"]["template"]
        for release in (objects, others)
    )

    def selects(selector, target):
        return selector.get("matchLabels", selector).items() <= target["metadata"]["labels"].items()

    services = [o for o in [*objects.values(), *others.values()] if o["kind"] == "Service"]
    ports = {port["name"] for port in pod["spec"]["containers"][0]["ports"]}
    for found in objects.values():
        spec = found.get("spec", {})
        if found["kind"] == "ServiceMonitor":
            (scraped,) = [service for service in services if selects(spec["selector"], service)]
            assert spec["endpoints"][0]["port"] in [p["name"] for p in scraped["spec"]["ports"]]
        elif "selector" in spec:
            assert selects(spec["selector"], pod) and not selects(spec["selector"], other_pod)
            assert {port["targetPort"] for port in spec.get("ports", [])} <= ports
    assert ("PodDisruptionBudget/statehive-hive" in objects) == form.startswith("cluster")


@pytest.fixture(scope="module")
def api(tmp_path_factory, request):
    """It knows the Prometheus Operator's two kinds by name only, and takes any fields in them."""
    folder = tmp_path_factory.mktemp("kubernetes")

    def spawn(*command):
        process = Process(folder / f"process-{time.monotonic_ns()}", *command)
        request.addfinalizer(process.kill)
        return process

    server = ApiServer(spawn, folder)
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ["ServiceMonitor", "PrometheusRule"]:
        plural = kind.lower() + "s"
        spec = {
            "group": OPERATOR,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": anything}],
        }
        server.call(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            {"metadata": {"name": f"{plural}.{OPERATOR}"}, "spec": spec},
        )
        wait_for(lambda: server.has(f"/apis/{OPERATOR}/v1/{plural}"), kind)  # noqa: B023
    return server


@each_form
def test_the_api_server_accepts_an_install_its_pod_and_an_upgrade(api, form):
    strictest = {"pod-security.kubernetes.io/enforce": "restricted"}
    api.call("/api/v1/namespaces", {"metadata": {"name": form, "labels": strictest}})
    release = ["hive", CHART, "--namespace", form, "--kubeconfig", api.kubeconfig]
    installed = helm("install", *release, values=FORMS[form])
    assert "STATUS: deployed" in installed.stdout and "Warning" not in installed.stderr

    # No controller runs, so make the pod as the StatefulSet's would.
    path = f"/apis/apps/v1/namespaces/{form}/statefulsets/statehive-hive"
    spec = json.loads(api.call(path))["spec"]
    pod = spec["template"]
    pod["metadata"]["name"] = "statehive-hive-0"
    for claim in spec.get("volumeClaimTemplates", []):
        name = claim["metadata"]["name"]
        api.call(f"/api/v1/namespaces/{form}/persistentvolumeclaims", claim)
        pod["spec"]["volumes"].append({"name": name, "persistentVolumeClaim": {"claimName": name}})
    api.call(f"/api/v1/namespaces/{form}/pods", pod)
    pod["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
    with pytest.raises(OSError, match="violates PodSecurity"):
        api.call(f"/api/v1/namespaces/{form}/pods", pod)

    helm("upgrade", *release, "--set", "image.tag=next", values=FORMS[form])
    assert b'"statehive:next"' in api.call(path)


def test_the_api_server_accepts_any_release_name_but_no_change_of_form(api):
    release = ["1.2-" + "x" * 49, CHART, "--kubeconfig", api.kubeconfig]
    helm("install", *release)
    assert "Forbidden" in helm("upgrade", *release, values=CLUSTER, code=1).stderr


@pytest.fixture
def start_pods(spawn):
    """start_pods(values, sources) starts a release's pods. Their folder is short, for a socket."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:

        def start(values, sources):
            stateful_set = render(values)["StatefulSet/statehive-hive"]
            numbers = range(stateful_set["spec"]["replicas"])
            return [Pod(spawn, Path(folder) / str(n), stateful_set, sources, n) for n in numbers]

        yield start


def ask(pod, *arguments, code=0):
    command = [BIN / "statehive", "--server", pod.address("grpc"), *arguments]
    return run(*command, code=code, STATEHIVE_TOKEN=ADMIN).stdout


SOURCES = {
    "tokens": {"tokens": f"admin {ADMIN}\nread {SCRAPER}\n"},
    "scraper": {"token": SCRAPER},
    "definitions": {"light.yaml": (EXAMPLES / "traffic-light.yaml").read_text()},
}


def test_one_server_starts_empty_passes_its_probes_and_keeps_its_store_on_the_volume(start_pods):
    (pod,) = start_pods({}, {})
    pod.await_ready()
    for probe in ["startupProbe", "livenessProbe"]:
        host, port = pod.address(pod.container[probe]["tcpSocket"]["port"]).split(":")
        socket.create_connection((host, int(port))).close()
    assert ask(pod, "definitions") == ""
    assert "/var/lib/statehive/store" in pod.process.stderr
    ask(pod, "put", EXAMPLES / "traffic-light.yaml")
    ask(pod, "create", "traffic-light", "light-1")

    assert pod.process.stop() == 0
    assert not pod.is_ready()
    pod.start()
    pod.await_ready()
    assert "light-1" in ask(pod, "list")


def test_one_server_takes_every_secret_and_answers_as_its_service_monitor_expects(
    start_pods, tmp_path
):
    service = "statehive-hive.apps.svc"
    sources = SOURCES | {"tls": make_certificate(tmp_path, f"DNS:{service}")}
    (pod,) = start_pods(EVERYTHING, sources)
    pod.await_ready()
    (scrape,) = render(EVERYTHING)["ServiceMonitor/statehive-hive"]["spec"]["endpoints"]
    assert (scrape["scheme"], scrape["tlsConfig"]["serverName"]) == ("https", service)

    def secret(reference):
        return sources[reference["name"]][reference["key"]]

    def call(port_name, path, token, body=None):
        host, port = pod.address(port_name).split(":")
        context = ssl.create_default_context(cadata=secret(scrape["tlsConfig"]["ca"]["secret"]))
        connection = http.client.HTTPConnection(service)
        connection.sock = context.wrap_socket(
            socket.create_connection((host, int(port))), server_hostname=service
        )
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        with contextlib.closing(connection):
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            return response.read().decode() if response.status == 200 else response.status

    assert "traffic-light" in call("http", LIST_DEFINITIONS, ADMIN, "{}")
    assert call("http", LIST_DEFINITIONS, "not-one-of-the-tokens", "{}") == 401
    token = secret(scrape["authorization"]["credentials"])
    assert "statehive_serving 1" in call(scrape["port"], "/metrics", token)
    assert call(scrape["port"], "/metrics", "not-one-of-the-tokens") == 401


@pytest.mark.parametrize("has_tls", [False, True])
def test_three_pods_form_a_cluster_that_outlives_one(start_pods, tmp_path, has_tls):
    values = CLUSTER | {"tokensSecret": "tokens", "definitionsConfigMap": "definitions"}
    values |= {"tlsSecret": "tls" if has_tls else ""}
    tls = make_certificate(tmp_path, *(f"IP:{ip}" for ip in POD_IPS))
    trust = ["--ca", tmp_path / "tls.crt"] if has_tls else []
    with Postgres() as postgres:
        pods = start_pods(values, SOURCES | {"database": {"url": postgres.url}, "tls": tls})
        for pod in pods:
            pod.await_ready()

        def all_serve():
            nodes = json.loads(ask(pods[0], *trust, "cluster", "--json"))["nodes"]
            serving = {node["address"] for node in nodes if node.get("shards")}
            return serving == {pod.address("grpc") for pod in pods}

        wait_for(all_serve, "each node to have shards")
        ask(pods[0], *trust, "create", "traffic-light", "light", "--count", 100)
        assert pods[0].process.stop() == 0
        assert json.loads(ask(pods[2], *trust, "count", "--json"))["total"] == "100"


@pytest.mark.parametrize("url", ["host=db user=hive", ""])
def test_a_node_whose_secret_is_no_url_does_not_start_on_a_folder_instead(start_pods, url):
    (pod,) = start_pods({"postgres": {"secret": "db", "nodes": 1}}, {"db": {"url": url}})
    assert pod.process.wait() == 2
    assert "postgresql://" in pod.process.stderr
