"""A TCP relay on loopback that can be cut, as a network can."""

import contextlib
import socket
import threading


class Relay:
    """While it is cut, bytes are held up. They arrive when it is mended, even a dead sender's."""

    def __init__(self, target_port: int) -> None:
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._out, self._back = threading.Event(), threading.Event()
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, both_ways: bool = True) -> None:
        self._out.clear()
        if both_ways:
            self._back.clear()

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
                near, _ = self._listener.accept()
                threading.Thread(target=self._connect, args=[near], daemon=True).start()

    def _connect(self, near: socket.socket) -> None:
        self._out.wait()
        with near, contextlib.suppress(OSError), socket.create_connection(self._target) as far:
            back = threading.Thread(target=self._copy, args=[far, near, self._back], daemon=True)
            back.start()
            self._copy(near, far, self._out)
            back.join()

    @staticmethod
    def _copy(source: socket.socket, sink: socket.socket, whole: threading.Event) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 18):
                whole.wait()
                sink.sendall(data)
        whole.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
