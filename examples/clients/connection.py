"""A connection that moves on from a node that is frozen or unhealthy, and guards the token."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import grpc
from statehive.v1 import statehive_pb2_grpc

TOKEN = os.environ.get("STATEHIVE_TOKEN")
HEADERS = [("authorization", f"Bearer {TOKEN}")] if TOKEN else []
SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "healthCheckConfig": {"serviceName": ""},
}
LOOPBACK = r"(localhost|127(\.\d+){3}|\[::1\]):\d+"


def connect(server: str) -> Any:
    is_local = re.fullmatch(rf"unix:.*|(ipv[46]:)?{LOOPBACK}(,{LOOPBACK})*", server) is not None
    options = [
        ("grpc.service_config", json.dumps(SERVICE_CONFIG)),
        ("grpc.keepalive_time_ms", 2000),
        ("grpc.keepalive_timeout_ms", 4000),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.enable_http_proxy", int(not is_local and "," not in server)),
    ]
    if authorities := os.environ.get("STATEHIVE_CA"):
        tls = grpc.ssl_channel_credentials(Path(authorities).read_bytes())
        return statehive_pb2_grpc.StateHiveServiceStub(grpc.secure_channel(server, tls, options))
    if TOKEN and not is_local and os.environ.get("STATEHIVE_PLAINTEXT") != "true":
        sys.exit("the token would travel unencrypted; set STATEHIVE_CA or STATEHIVE_PLAINTEXT=true")
    return statehive_pb2_grpc.StateHiveServiceStub(grpc.insecure_channel(server, options))
