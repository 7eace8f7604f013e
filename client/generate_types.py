"""Writes the API's types for the Python and TypeScript packages, from a descriptor set.

    generate_types.py DESCRIPTOR_SET PYTHON_FILE TYPESCRIPT_FILE

Every field of a request is optional. Every field of an answer is there, unless it is a time or has
presence in the proto. scripts/build-clients runs this.
"""

import json
import keyword
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2

NOTICE = "Written by client/generate_types.py from statehive.proto."
Field = descriptor_pb2.FieldDescriptorProto
# These are in answers too, but users write them more often than they read them.
MOSTLY_WRITTEN = {"Filter", "SourceFile", "Subscription"}
# By the kind of a field: its type in Python, and in TypeScript.
PLAIN_TYPES = {
    "string": ("str", "string"),
    "bytes": ("bytes", "Uint8Array"),
    "bool": ("bool", "boolean"),
    "double": ("float", "number"),
    **dict.fromkeys(["int32", "int64", "uint32", "uint64"], ("int", "number")),
    "Struct": ("Mapping[str, Any]", "plain.JsonObject"),
    "Value": ("Any", "plain.Json"),
    "Timestamp": ("datetime", "Date"),
    "Duration": ("float", "number"),
}


def short_name(type_name: str) -> str:
    return re.sub(r"^\.(statehive\.v1|google\.protobuf)\.", "", type_name).replace(".", "")


def kind_of(field: Any) -> str:
    return short_name(field.type_name) or str(Field.Type.Name(field.type))[5:].lower()


class Api:
    def __init__(self, file: Any) -> None:
        self.methods = file.service[0].method
        self._comments = {
            tuple(place.path): " ".join(place.leading_comments.split())
            for place in file.source_code_info.location
        }
        self.messages: dict[str, Any] = {}
        self.enums: dict[str, dict[int, str]] = {}
        self._paths: dict[str, tuple[int, ...]] = {}
        self._collect("", file.message_type, file.enum_type, (4,))
        self.inputs = self._reach(method.input_type for method in self.methods)
        self.inputs -= self._reach(method.output_type for method in self.methods) - MOSTLY_WRITTEN

    def _collect(self, prefix: str, messages: Any, enums: Any, path: tuple[int, ...]) -> None:
        for enum in enums:
            start = len(enum.value[0].name) - len("UNSPECIFIED")
            self.enums[prefix + enum.name] = {v.number: v.name[start:].lower() for v in enum.value}
        for index, message in enumerate(messages):
            name = prefix + message.name
            self.messages[name], self._paths[name] = message, (*path, index)
            self._collect(name, message.nested_type, message.enum_type, (*path, index, 3))

    def _reach(self, type_names: Iterator[str]) -> set[str]:
        found: set[str] = set()
        waiting = [short_name(name) for name in type_names]
        while waiting:
            if (name := waiting.pop()) in self.messages and name not in found:
                found.add(name)
                waiting += map(kind_of, self.messages[name].field)
        return found

    def public_messages(self) -> list[tuple[str, Any]]:
        return [(name, m) for name, m in self.messages.items() if not m.options.map_entry]

    def comment(self, message: str, *field: int) -> str:
        return self._comments.get((*self._paths[message], *field), "")

    def shape(self, field: Any) -> str:
        entry = self.messages.get(kind_of(field))
        if entry and entry.options.map_entry:
            return "map"
        if field.label == Field.LABEL_REPEATED:
            return "list"
        may_be_absent = field.HasField("oneof_index") or kind_of(field) in ("Timestamp", "Duration")
        return "optional" if may_be_absent else "one"

    def type_of(self, field: Any, language: int) -> str:
        """`language` is an index into the pairs of PLAIN_TYPES."""
        kind, shape = kind_of(field), self.shape(field)
        if shape == "map":
            key, value = (self.type_of(part, language) for part in self.messages[kind].field)
            return (f"dict[{key}, {value}]", f"Record<{key}, {value}>")[language]
        plain = PLAIN_TYPES[kind][language] if kind in PLAIN_TYPES else kind
        return (f"list[{plain}]", f"{plain}[]")[language] if shape == "list" else plain


def python_lines(api: Api) -> Iterator[str]:
    yield f'"""The API\'s messages, as plain dicts. {NOTICE}"""\n'
    yield "from __future__ import annotations\n"
    yield "from collections.abc import Mapping\nfrom datetime import datetime"
    yield "from typing import Any, Literal, TypedDict\n"
    for name, values in api.enums.items():
        yield f"{name} = Literal{list(values.values())}"
    for name, message in api.public_messages():
        total = name not in api.inputs
        types = {
            field.name: api.type_of(field, 0) + " | None" * (api.shape(field) == "optional")
            for field in message.field
        }
        if any(map(keyword.iskeyword, types)):
            yield f"\n\n{name} = TypedDict({name!r}, {types}, total={total})"
            continue
        yield f"\n\nclass {name}(TypedDict, total={total}):\n    {api.comment(name)!r}\n"
        for index, (field, written) in enumerate(types.items()):
            yield f"    {field}: {written}  # {api.comment(name, 2, index)}"


def typescript_lines(api: Api) -> Iterator[str]:
    def doc(text: str) -> str:
        return "/** " + text.replace("*/", "* /") + " */"

    yield f"// The API's messages, as plain objects. {NOTICE}\n"
    yield 'import type * as plain from "./schema.js";\n'
    for name, values in api.enums.items():
        yield f"export type {name} = {' | '.join(map(json.dumps, values.values()))};"
    for name, message in api.public_messages():
        yield f"\n{doc(api.comment(name))}\nexport interface {name} {{"
        for index, field in enumerate(message.field):
            mark = "?" * (name in api.inputs or api.shape(field) == "optional")
            yield f"  {doc(api.comment(name, 2, index))}"
            yield f"  {field.json_name}{mark}: {api.type_of(field, 1)};"
        yield "}"
    yield "\n/** The calls with one request and one answer. */\nexport interface Calls {"
    for method in api.methods:
        if not method.server_streaming:
            types = short_name(method.input_type), short_name(method.output_type)
            yield f"  {method.name}: {{ request: {types[0]}; response: {types[1]} }};"
    messages = {
        name: [[f.number, f.json_name, kind_of(f), api.shape(f)] for f in message.field]
        for name, message in api.messages.items()
    }
    schema = json.dumps({"messages": messages, "enums": api.enums})
    yield f"}}\n\nexport const schema: plain.Schema = {schema};"


def main() -> None:
    descriptors, python_file, typescript_file = map(Path, sys.argv[1:])
    api = Api(descriptor_pb2.FileDescriptorSet.FromString(descriptors.read_bytes()).file[0])
    python_file.write_text("\n".join(python_lines(api)) + "\n")
    typescript_file.write_text("\n".join(typescript_lines(api)) + "\n")


if __name__ == "__main__":
    main()
