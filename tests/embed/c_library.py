"""Calls libstatehive.so through ctypes, as any language with a C interface would."""

import ctypes
import json
from collections.abc import Sequence
from ctypes import (
    POINTER,
    byref,
    c_char_p,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any, NamedTuple

from harness import BIN

LIBRARY = ctypes.CDLL(str(BIN / "libstatehive.so"))
LIBRARY.statehive_message.restype = LIBRARY.statehive_text.restype = c_char_p
KINDS = ["entered", "exited", "action", "started", "cancelled", "status", "created", "deleted"]
OUTCOMES = {0: "APPLIED", 100: "UNHANDLED", 101: "GUARD_REFUSED"}
ONE_TICK = -1
DOUBLE = 1


class File(ctypes.Structure):
    _fields_ = (("path", c_char_p), ("bytes", c_char_p), ("size", c_size_t), ("is_with", c_int32))


class Input(ctypes.Structure):
    _fields_ = (
        ("instances", c_void_p),
        ("values", c_void_p),
        ("count", c_size_t),
        ("variable", c_uint32),
        ("type", c_int32),
    )


class RawOutput(ctypes.Structure):
    _fields_ = (
        ("instance", c_uint64),
        ("task", c_int64),
        ("user", c_void_p),
        ("text", c_char_p),
        ("name", c_uint32),
        ("kind", c_int32),
    )


class Output(NamedTuple):
    instance: int
    kind: str
    name: str
    text: bytes | None


def encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode()


class World:
    """The methods that change an instance give an outcome, as the API names it."""

    def __init__(self) -> None:
        self._world = c_void_p()
        assert LIBRARY.statehive_open(None, byref(self._world)) == 0

    def __del__(self) -> None:
        LIBRARY.statehive_close(self._world)

    def _try(self, function: str, *arguments: object) -> str:
        code = getattr(LIBRARY, f"statehive_{function}")(self._world, *arguments)
        return OUTCOMES.get(code, "ERROR")

    def _do(self, function: str, *arguments: object) -> None:
        assert self._try(function, *arguments) == "APPLIED", LIBRARY.statehive_message()

    def _name(self, text: str) -> c_uint32:
        name = c_uint32()
        self._do("intern", text.encode(), byref(name))
        return name

    def _handles(self, ids: Sequence[str]) -> Any:
        return (c_uint64 * len(ids))(*(self.find(id).value for id in ids))

    def find(self, id: str) -> c_uint64:
        handle = c_uint64()
        self._do("find", id.encode(), byref(handle))
        return handle

    def load(self, files: dict[str, bytes]) -> str:
        array = (File * len(files))(*(File(p.encode(), b, len(b), 0) for p, b in files.items()))
        name = c_uint32()
        self._do("load", array, c_size_t(len(files)), byref(name))
        return str(LIBRARY.statehive_text(self._world, name).decode())

    def create(self, definition: str, id: str, variables: str | None = None) -> str:
        name = self._name(definition)
        return self._try("create", name, id.encode(), encoded(variables), None, None, None)

    def send(self, id: str, event: str, data: str | None = None) -> str:
        return self._try("send", self.find(id), self._name(event), encoded(data))

    def set(self, id: str, variables: str) -> str:
        return self._try("set", self.find(id), variables.encode())

    def complete(self, id: str, task: int, failed: bool, output: str | None = None) -> str:
        return self._try("complete", self.find(id), c_int64(task), 1 + failed, encoded(output))

    def control(self, ids: Sequence[str], operation: int) -> str:
        return self._try("control", operation, self._handles(ids), c_size_t(len(ids)))

    def tag(self, ids: Sequence[str], tag: str, add: bool) -> str:
        duration = [c_int64(0)] if add else []
        function = "add_tag" if add else "remove_tag"
        return self._try(
            function, self._name(tag), *duration, self._handles(ids), c_size_t(len(ids))
        )

    def frame(
        self, microseconds: int, ids: Sequence[str] = (), **columns: Sequence[float]
    ) -> list[Output]:
        handles = self._handles(ids)
        arrays = {name: (ctypes.c_double * len(ids))(*values) for name, values in columns.items()}
        at = ctypes.addressof
        inputs = (Input * len(arrays))(
            *(Input(at(handles), at(a), len(ids), self._name(n), DOUBLE) for n, a in arrays.items())
        )
        outputs, count = POINTER(RawOutput)(), c_size_t()
        size = c_size_t(len(arrays))
        self._do("frame", inputs, size, c_int64(microseconds), byref(outputs), byref(count))
        text = LIBRARY.statehive_text
        return [
            Output(raw.instance, KINDS[raw.kind], text(self._world, raw.name).decode(), raw.text)
            for raw in outputs[: count.value]
        ]

    def describe(self, id: str) -> Any:
        text = c_char_p()
        self._do("describe", self.find(id), byref(text))
        return json.loads(text.value or b"")

    def export(self) -> bytes:
        start, size = c_void_p(), c_size_t()
        self._do("export", None, byref(start), byref(size))
        return ctypes.string_at(start, size.value)

    def import_(self, snapshot: bytes) -> None:
        self._do("import", snapshot, c_size_t(len(snapshot)))
