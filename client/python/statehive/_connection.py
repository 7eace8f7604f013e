"""The channel to a server or a cluster, and the pace of retries."""

import asyncio
import contextlib
import ipaddress
import os
import random
import re
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from . import _codec
from ._error import StatehiveError, error_of_call

# A server sends something on a stream every few seconds, so a longer silence means that it is gone.
LONGEST_SILENCE = 8
_SERVICE = "/statehive.v1.StateHiveService/"
# docs/api.md gives the reasons for these.
_CHANNEL_OPTIONS = {
    "grpc.service_config": '{"loadBalancingConfig": [{"round_robin": {}}],'
    ' "healthCheckConfig": {"serviceName": ""}}',
    "grpc.keepalive_time_ms": 2000,
    "grpc.keepalive_timeout_ms": 4000,
    "grpc.http2.ping_timeout_ms": 4000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.max_receive_message_length": -1,
    "grpc.enable_retries": 0,
    "grpc.use_local_subchannel_pool": 1,
}


def _variable(name: str) -> Callable[[], str | None]:
    return lambda: os.environ.get(name)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to reach the server. The defaults come from the command line's variables."""

    token: str | None = field(default_factory=_variable("STATEHIVE_TOKEN"), repr=False)
    # Use TLS. With no `ca`, trust gRPC's own authorities.
    tls: bool = False
    # PEM files. Each of them turns TLS on.
    ca: str | Path | None = field(default_factory=_variable("STATEHIVE_CA"))
    client_cert: str | Path | None = field(default_factory=_variable("STATEHIVE_CLIENT_CERT"))
    client_key: str | Path | None = field(default_factory=_variable("STATEHIVE_CLIENT_KEY"))
    # Allow a token to go to another machine without TLS.
    plaintext: bool = field(default_factory=lambda: os.environ.get("STATEHIVE_PLAINTEXT") == "true")
    # Seconds for a call with its retries, or for one outage of a watch.
    timeout: float = 30
    # Wait for a server that has never been reached, instead of failing at once.
    wait_for_server: bool = False


def _is_local(address: str) -> bool:
    def is_loopback(host_and_port: str) -> bool:
        host = re.sub(r":\d+$", "", host_and_port).strip("[]")
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(host).is_loopback
        return host.lower() == "localhost"

    hosts = re.sub(r"^(dns:///|dns:|ipv4:|ipv6:)", "", address).split(",")
    return address.startswith(("unix:", "unix-abstract:")) or all(map(is_loopback, hosts))


def _closed_or_cancelled() -> BaseException:
    """gRPC raises CancelledError also when its call is closed, and the caller's task is not."""
    task = asyncio.current_task()
    if task and task.cancelling():
        return asyncio.CancelledError()
    return StatehiveError("CANCELLED", "the client or the stream was closed")


class Backoff:
    """Paces the attempts at one call, until a deadline."""

    def __init__(self, timeout: float) -> None:
        self.deadline = time.monotonic() + timeout
        self._pause = 0.02

    async def pause(self, failure: StatehiveError) -> None:
        """Waits if `failure` is worth another attempt, and otherwise raises it."""
        is_passing = failure.code == "UNAVAILABLE" or failure.overloaded
        if not is_passing or time.monotonic() + self._pause >= self.deadline:
            raise failure
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(self._pause * 2, 1)


class Connection:
    """Opens its channel at the first call, on the event loop that makes it."""

    def __init__(self, address: str, options: Options) -> None:
        self.address = address
        self.options = options
        self.closed = False
        self._channel: Any = None
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()
        self._reached = False
        self._credentials = None
        files = [options.ca, options.client_key, options.client_cert]
        if options.tls or any(files):
            contents = (Path(file).read_bytes() if file else None for file in files)
            self._credentials = grpc.ssl_channel_credentials(*contents)
        token = options.token
        if token and not re.fullmatch(r"[!-~]+", token):
            raise StatehiveError("INVALID_ARGUMENT", "a token is ASCII text with no spaces")
        if token and not (self._credentials or options.plaintext or _is_local(address)):
            raise StatehiveError(
                "INVALID_ARGUMENT",
                f"the token would cross the network to {address} unencrypted; use TLS, or allow"
                " that with plaintext=True",
            )
        self._headers = [("authorization", f"Bearer {token}")] if token else []

    async def reach(self, deadline: float) -> None:
        """Returns once the server has been reached for the first time. Its errors are final."""
        if self.closed:
            raise StatehiveError("CANCELLED", "the client is closed")
        if self._reached:
            return
        if self._channel is None:
            may_use_proxy = not _is_local(self.address) and "," not in self.address
            settings = [*_CHANNEL_OPTIONS.items(), ("grpc.enable_http_proxy", int(may_use_proxy))]
            if self._credentials:
                self._channel = grpc.aio.secure_channel(self.address, self._credentials, settings)
            else:
                self._channel = grpc.aio.insecure_channel(self.address, settings)
        states = grpc.ChannelConnectivity
        while not self.closed and (state := self._channel.get_state(True)) != states.READY:
            is_refused = state == states.TRANSIENT_FAILURE and not self.options.wait_for_server
            if is_refused or time.monotonic() >= deadline:
                raise StatehiveError(
                    "UNAVAILABLE",
                    f"cannot connect to {self.address}; check the address, that statehive-server"
                    " is running there, and that the two agree on TLS",
                )
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._channel.wait_for_state_change(state), 0.05)
        self._reached = True
        await self.reach(deadline)

    async def call(
        self, method: str, request: Mapping[str, Any], retry: bool, wait: float = 0
    ) -> Any:
        """The server may take `wait` seconds on purpose, besides the timeout."""
        data = _codec.encode(f"{method}Request", request)
        backoff = Backoff(self.options.timeout + wait)
        while True:
            await self.reach(backoff.deadline)
            try:
                answer = await self._channel.unary_unary(_SERVICE + method)(
                    data, metadata=self._headers, timeout=backoff.deadline - time.monotonic()
                )
                return _codec.decode(f"{method}Response", answer)
            except grpc.aio.AioRpcError as error:
                failure = error_of_call(error)
            except asyncio.CancelledError:
                raise _closed_or_cancelled() from None
            if not retry:
                raise failure
            await backoff.pause(failure)

    def open(self, method: str, request: Mapping[str, Any] | None = None) -> "Stream":
        """Starts a stream of answers, or with no request a stream in both directions."""
        if request is None:
            call = self._channel.stream_stream(_SERVICE + method)(metadata=self._headers)
        else:
            data = _codec.encode(f"{method}Request", request)
            call = self._channel.unary_stream(_SERVICE + method)(data, metadata=self._headers)
        self._streams.add(stream := Stream(method, call))
        return stream

    async def close(self) -> None:
        self.closed = True
        # Closing a channel leaves the readers of its streams waiting.
        for stream in self._streams:
            stream.cancel()
        if self._channel is not None:
            await self._channel.close()


class Stream:
    def __init__(self, method: str, call: Any) -> None:
        self._response_type = f"{method}Response"
        self._call = call

    async def write(self, data: bytes) -> None:
        """If the stream has ended, `read` says why."""
        with contextlib.suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
            await self._call.write(data)

    async def read(self, timeout: float | None = None) -> Any:
        """The next answer, or None at the end. Too long a silence counts as an outage."""
        try:
            async with asyncio.timeout(timeout):
                data = await self._call.read()
        except grpc.aio.AioRpcError as error:
            raise error_of_call(error) from None
        except TimeoutError:
            raise StatehiveError("UNAVAILABLE", "the server has fallen silent") from None
        except asyncio.CancelledError:
            raise _closed_or_cancelled() from None
        return None if data is grpc.aio.EOF else _codec.decode(self._response_type, data)

    def cancel(self) -> None:
        self._call.cancel()
