"""From remote tasks to HTTP."""

import base64
import hmac
import json
import ssl

import pytest
from peers import WebService

from harness import run, wait_for

KEY = b"a key of some length"


def squares(url, **more):
    return {"out": {"from": {"task": "Square"}, "to": {"http": url} | more}}


def outcome_of(server, name):
    wait_for(lambda: "tasks" not in server.cli_json("get", name), f"the task of {name}")
    instance = server.cli_json("get", name)
    return instance["states"][0], instance["variables"]["result"]


def test_a_task_is_a_signed_request_whose_answer_completes_it(server, web, start_bridge):
    headers = {"Authorization": {"env": "AUTHORIZATION"}, "X-Team": "lifts"}
    url = web.url + "/jobs/${instance}?n=${input.n}"
    routes = squares(url, method="PUT", headers=headers, sign_with={"env": "KEY"})
    secret = "whsec_" + base64.b64encode(KEY).decode()
    start_bridge(server, routes, AUTHORIZATION="Bearer sesame", KEY=secret)
    web.usual = (201, '{"square": 9}', {})
    server.cli("create", "job", "../a b?é#", "--vars", '{"n": "1&x=2"}')
    assert outcome_of(server, "../a b?é#") == ("done", {"square": 9})
    (request,) = web.requests
    assert (request.method, request.path) == ("PUT", "/jobs/..%2Fa%20b%3F%C3%A9%23?n=1%26x%3D2")
    assert json.loads(request.body) == {"n": "1&x=2"}
    assert (request.headers["Authorization"], request.headers["X-Team"]) == (
        "Bearer sesame",
        "lifts",
    )
    signed = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.".encode()
    code = base64.b64encode(hmac.digest(KEY, signed + request.body, "sha256")).decode()
    assert request.headers["webhook-signature"] == f"v1,{code}"


def test_it_tries_again_with_the_same_key_no_sooner_than_it_is_told(server, web, start_bridge):
    start_bridge(server, squares(web.url))
    web.answers = [(500, "", {}), (429, "", {"Retry-After": "1"}), (200, "done", {})]
    server.cli("create", "job", "j")
    assert outcome_of(server, "j") == ("done", "done")
    first, second, third = web.requests
    assert second.time - first.time >= 0.05
    assert third.time - second.time >= 1
    assert len({request.headers["Idempotency-Key"] for request in web.requests}) == 1


def test_the_key_outlasts_the_bridge_and_the_lease(server, web, start_bridge):
    bridge = start_bridge(server, squares(web.url))
    web.answers = [(503, "", {"Retry-After": "1000"})]
    server.cli("create", "job", "j")
    web.take(1)
    bridge.kill()
    server.cli("advance", "1m")
    start_bridge(server, squares(web.url))
    assert outcome_of(server, "j") == ("done", {})
    server.cli("restart", "j")
    first, again, other = (request.headers["Idempotency-Key"] for request in web.take(3))
    assert first == again != other


def test_a_task_that_is_no_longer_wanted_is_given_up(server, web, start_bridge):
    routes = squares(web.url)
    routes["out"]["from"]["concurrency"] = 1
    bridge = start_bridge(server, routes)
    web.answers = [(503, "", {"Retry-After": "1000"})]
    server.cli("create", "job", "stuck")
    web.take(1)
    server.cli("create", "job", "next")
    server.cli("send", "stuck", "abandon")
    assert outcome_of(server, "next") == ("done", {})
    assert bridge.stop() == 0


@pytest.mark.parametrize(
    ("name", "answer", "requests"),
    [("j", (422, "no", {}), 1), ("j", (307, "", {"Location": "/there"}), 1), ("..", None, 0)],
)
def test_a_refusal_a_redirect_or_a_step_up_fails_the_task(
    server, web, start_bridge, name, answer, requests
):
    start_bridge(server, squares(web.url + "/${instance}"))
    web.answers = [answer]
    server.cli("create", "job", name)
    assert outcome_of(server, name) == ("failed", None)
    assert len(web.requests) == requests


def test_https_needs_a_certificate_that_is_trusted(server, start_bridge, tmp_path):
    certificate, key = tmp_path / "web.crt", tmp_path / "web.key"
    run(
        *["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost", "-newkey", "rsa:2048"],
        *["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    web = WebService()
    web.socket = tls.wrap_socket(web.socket, server_side=True)
    with web:
        url = web.url.replace("http", "https")
        server.cli("create", "job", "j")
        distrustful = start_bridge(server, squares(url))
        distrustful.await_log("certificate.*trying again")
        assert (distrustful.stop(), web.requests) == (0, [])
        start_bridge(server, squares(url, ca="web.crt"))
        assert outcome_of(server, "j") == ("done", {})
