"""A subscription loses nothing to floods, to kills of servers and members, or to a failover."""

import contextlib
import random
import threading
import time
import uuid
from collections import defaultdict

import faults
import grpc
from test_faults import each_seed

from harness import wait_for

SHOP = "{id: shop, on: {buy: {actions: send-email}, look: {actions: count-visit}}}"
FLOOD = "{id: flood, on: {noise: {actions: hiss}}}"
RETENTION_BYTES = 1 << 20
IDS = [f"shop-{number}" for number in range(1, 41)]


class Checker:
    """Buys, floods and consumes through any server, and notes each broken promise."""

    def __init__(self, servers, pb, seed):
        self._servers = servers
        self._pb = pb
        self._random = random.Random(seed)
        self._lock = threading.Lock()
        self._failed_at = defaultdict(float)
        self._buying = True
        self._consuming = True
        self.members_are_away = False
        self.bought = defaultdict(list)  # By instance: the revisions that sent an email.
        self.delivered = defaultdict(list)  # The same, in the order of their first delivery.
        self._acknowledged = {}  # By delivery id: when the server's answer had come.
        self.deaths = 0
        self.repeats = 0
        self.problems = []
        self._buyer = threading.Thread(target=self._buy, daemon=True)
        self._members = [threading.Thread(target=self._consume, daemon=True) for _ in range(3)]
        for thread in [self._buyer, *self._members]:
            thread.start()

    def _call(self, method, request):
        """Gives None if a member's lease ran out."""
        while self._consuming:
            trusted = [one for one in self._servers if self._failed_at[one] < time.monotonic() - 3]
            server = self._random.choice(trusted or self._servers)
            try:
                return getattr(server.stub, method)(request, timeout=1)
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.ABORTED:
                    return None
                if error.code().name not in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED"):
                    self.problems.append(f"{method}: {error}")
                self._failed_at[server] = time.monotonic()
                time.sleep(0.02)
        return None

    def _buy(self):
        while self._buying:
            event = self._random.choice(["buy", "buy", "look"])
            request = self._pb.SendEventRequest(
                instance_id=self._random.choice(IDS), event=event, request_id=uuid.uuid4().hex
            )
            response = self._call("SendEvent", request)
            if event == "buy":
                self.bought[request.instance_id].append(response.instance.revision)
            time.sleep(0.002)

    def flood(self):
        """Writes ten times the retention."""
        request = self._pb.SendEventRequest(instance_id="flood", event="noise")
        for _ in range(10 * RETENTION_BYTES // 100_000 + 1):
            request.data["bytes"] = self._random.randbytes(50_000).hex()
            self._call("SendEvent", request)

    def _consume(self):
        request = self._pb.PullChangesRequest(subscription="mail", max_changes=25)
        request.lease.FromMilliseconds(500)
        request.wait.FromMilliseconds(100)
        held = []
        while self._consuming:
            if self.members_are_away or self._random.random() < 0.01:
                self.deaths += bool(held)
                request.receipt, held = "", []
                time.sleep(0.1)
                continue
            asked = time.monotonic()
            response = self._call("PullChanges", request)
            if response is None:
                request.receipt, held = "", []
                continue
            with self._lock:
                for change in held:
                    self._acknowledged.setdefault(change.delivery_id, time.monotonic())
                self._check(response.changes, asked)
            request.receipt, held = response.receipt, response.changes

    def _check(self, changes, asked):
        latest = {}
        for change in changes:
            if self._acknowledged.get(change.delivery_id, asked) < asked:
                self.problems.append(f"{change.delivery_id} came after its acknowledgement")
            if change.revision <= latest.get(change.instance_id, 0):
                self.problems.append(f"{change.delivery_id} is out of order")
            latest[change.instance_id] = change.revision
            if change.revision in self.delivered[change.instance_id]:
                self.repeats += 1
            else:
                self.delivered[change.instance_id].append(change.revision)

    @staticmethod
    def _total(revisions):
        return sum(map(len, list(revisions.values())))

    def await_progress(self):
        enough = self._total(self.bought) + 100
        wait_for(lambda: self._total(self.bought) >= enough, "purchases")
        if not self.members_are_away:
            wait_for(lambda: self._total(self.delivered) >= enough, "deliveries")

    def settle(self):
        self._buying = False
        self._buyer.join()
        with contextlib.suppress(AssertionError):
            wait_for(lambda: len(self._acknowledged) >= self._total(self.bought), "the rest")
        self._consuming = False
        for member in self._members:
            member.join()
        print(self._total(self.bought), "emails,", self.repeats, "again,", self.deaths, "deaths")
        assert self.problems == []
        assert self.delivered == self.bought
        assert len(self._acknowledged) == self._total(self.bought)


def start_checker(servers, pb, tmp_path, seed):
    for name, text in ("shop", SHOP), ("flood", FLOOD):
        (tmp_path / f"{name}.yaml").write_text(text)
        servers[0].cli("put", tmp_path / f"{name}.yaml")
    servers[0].cli("create", "shop", "shop", "--count", len(IDS))
    servers[0].cli("create", "flood", "flood")
    servers[0].cli("subscribe", "mail", "--action", "send-email", "--stop-when-caught-up")
    return Checker(servers, pb, seed)


def outlast_the_retention(checker, server):
    """With every member dead, floods until the subscription has had to keep changes itself."""
    checker.members_are_away = True
    checker.await_progress()

    def has_backlog():
        checker.flood()
        return "backlogBytes" in server.cli_json("subscriptions", "--wait")

    wait_for(has_backlog, "a backlog")


@each_seed
def test_one_server(start_server, pb, tmp_path, seed):
    server = start_server(store=tmp_path / "store", retention=f"{RETENTION_BYTES}B")
    checker = start_checker([server], pb, tmp_path, seed)
    for _ in range(2):
        outlast_the_retention(checker, server)
        server.crash_and_restart()
        checker.members_are_away = False
        checker.await_progress()
        server.crash_and_restart()
    checker.settle()


@each_seed
def test_a_cluster(start_cluster, pb, tmp_path, seed):
    cluster = start_cluster(3, lease="1500ms", retention=f"{RETENTION_BYTES}B")
    checker = start_checker(cluster.servers, pb, tmp_path, seed)
    for node, fault in zip(cluster.nodes, [faults.kill, faults.freeze, faults.kill], strict=True):
        outlast_the_retention(checker, node.server)
        with fault(cluster, node):
            checker.members_are_away = False
            checker.flood()
            checker.await_progress()
        cluster.await_balance()
    checker.settle()
    # Whichever node served the instance then, its history is whole.
    history = cluster.servers[0].cli_lines("history", IDS[0])
    assert [int(change["revision"]) for change in history] == list(range(1, len(history) + 1))
    assert int(history[-1]["revision"]) >= checker.bought[IDS[0]][-1]
