"""A TCP relay on loopback that can be cut, as a network can."""

import collections
import contextlib
import re
import socket
import subprocess
import threading


def open_gate() -> threading.Event:
    gate = threading.Event()
    gate.set()
    return gate


def process_at(port: int) -> int:
    """The id of the process whose connection comes from that port, or 0 if it is gone."""
    listed = subprocess.run(["ss", "-Htnp", f"sport = :{port}"], capture_output=True, text=True)
    found = re.search(r"pid=(\d+)", listed.stdout)
    return int(found[1]) if found else 0


class Relay:
    """While it is cut, bytes are held up. They arrive when it is mended, even a dead sender's."""

    def __init__(self, target_port: int, tells_senders_apart: bool = False) -> None:
        self._target = ("127.0.0.1", target_port)
        self._tells_senders_apart = tells_senders_apart
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._out, self._back = open_gate(), open_gate()
        # By process id. Clearing one cuts off that sender alone.
        self.sender_gates: dict[int, threading.Event] = collections.defaultdict(open_gate)
        self.recording: bytearray | None = None
        self._callers: list[socket.socket] = []
        self._unanswered: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, both_ways: bool = True) -> None:
        self._out.clear()
        if both_ways:
            self._back.clear()

    def lose_answers(self) -> None:
        """The connections that are open now get nothing more, until they end."""
        self._unanswered.update(self._callers)

    def mend(self) -> None:
        self._out.set()
        self._back.set()

    def close(self) -> None:
        self.mend()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, (_, port) = self._listener.accept()
                threading.Thread(target=self._connect, args=[near, port], daemon=True).start()

    def _connect(self, near: socket.socket, port: int) -> None:
        sender = self.sender_gates[process_at(port) if self._tells_senders_apart else 0]
        self._callers.append(near)
        self._out.wait()
        with near, contextlib.suppress(OSError), socket.create_connection(self._target) as far:
            back = threading.Thread(
                target=self._copy, args=[far, near, self._back, sender], daemon=True
            )
            back.start()
            self._copy(near, far, self._out, sender)
            back.join()

    def _copy(self, source: socket.socket, sink: socket.socket, *gates: threading.Event) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 18):
                for gate in gates:
                    gate.wait()
                if self.recording is not None:
                    self.recording += data
                if sink not in self._unanswered:
                    sink.sendall(data)
        for gate in gates:
            gate.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
