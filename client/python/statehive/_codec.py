"""Converts between plain dicts and the API's messages, by their descriptors."""

import datetime
import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

from .v1 import statehive_pb2 as pb

# Past the server's limit, which then names the cause, but short of what protobuf cannot parse.
_DEEPEST_VALUE = 28
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)

Convert = Callable[[Any], Any]
Write = Callable[[Any, Any], object]


def encode(type_name: str, plain: Mapping[str, Any]) -> bytes:
    make, write = _maker_and_writer(type_name)
    write(message := make(), plain)
    data: bytes = message.SerializeToString()
    return data


@functools.cache
def _maker_and_writer(type_name: str) -> tuple[Any, Write]:
    make = getattr(pb, type_name)
    return make, _writer(make.DESCRIPTOR)


def decode(type_name: str, data: bytes) -> Any:
    message = getattr(pb, type_name).FromString(data)
    return _reader(message.DESCRIPTOR)(message)


def _enum_names(enum: Any) -> dict[int, str]:
    start = len(enum.values[0].name) - len("UNSPECIFIED")
    return {value.number: value.name[start:].lower() for value in enum.values}


def _is_repeated(field: Any) -> bool:
    # Protobuf 7 has only the first, and protobuf 4 only the second.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == 3)


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _read_struct(struct: Any) -> dict[str, Any]:
    fields = struct.fields
    return {key: _read_value(fields[key]) for key in sorted(fields)}


def _read_value(value: Any) -> Any:
    kind = value.WhichOneof("kind")
    if kind == "number_value":
        number = value.number_value
        return int(number) if number.is_integer() and abs(number) <= 2**53 else number
    if kind == "struct_value":
        return _read_struct(value.struct_value)
    if kind == "list_value":
        return [_read_value(item) for item in value.list_value.values]
    return None if kind in (None, "null_value") else getattr(value, kind)


_READERS: dict[str, Convert] = {
    "google.protobuf.Struct": _read_struct,
    "google.protobuf.Value": _read_value,
    "google.protobuf.Duration": lambda span: span.seconds + span.nanos / 1e9,
    "google.protobuf.Timestamp": lambda at: (
        _EPOCH + datetime.timedelta(0, at.seconds, at.nanos // 1000)
    ),
}


def _item_reader(field: Any) -> Convert | None:
    if field.enum_type:
        names = _enum_names(field.enum_type)
        return lambda number: names.get(number, "unspecified")
    return _reader(field.message_type) if field.message_type else None


def _field_reader(field: Any) -> Convert | None:
    is_map = _is_map(field)
    read = _item_reader(field.message_type.fields_by_name["value"] if is_map else field)
    if not _is_repeated(field):
        return read
    if read is None:
        return dict if is_map else operator.itemgetter(slice(None))  # Quicker than list().
    convert = read
    if is_map:
        return lambda entries: {key: convert(entries[key]) for key in entries}
    return lambda items: [convert(item) for item in items[:]]


@functools.cache
def _reader(descriptor: Any) -> Convert:
    if descriptor.full_name in _READERS:
        return _READERS[descriptor.full_name]
    present = {field: (field.name, _field_reader(field)) for field in descriptor.fields}
    # ListFields leaves out what is unset, and is much quicker than asking for each field.
    fixed: dict[str, Any] = dict.fromkeys(descriptor.fields_by_name)
    made: list[tuple[str, Callable[[], Any]]] = []
    for field in descriptor.fields:
        kind = field.message_type.name if field.message_type else None
        if _is_repeated(field):
            made.append((field.name, dict if _is_map(field) else list))
        elif field.containing_oneof or kind in ("Timestamp", "Duration", "Value"):
            continue
        elif kind == "Struct":
            made.append((field.name, dict))
        elif kind:
            made.append((field.name, functools.partial(decode, kind, b"")))
        else:
            fixed[field.name] = "unspecified" if field.enum_type else field.default_value

    def read(message: Any) -> dict[str, Any]:
        plain = fixed.copy()
        for field, value in message.ListFields():
            name, convert = present[field]
            plain[name] = convert(value) if convert else value
        for name, make in made:
            if plain[name] is None:
                plain[name] = make()
        return plain

    return read


def _write_struct(struct: Any, plain: Any, depth: int = 0) -> None:
    if not isinstance(plain, Mapping):
        raise TypeError(f"expected a dict, and got {plain!r:.40}")
    for key, item in plain.items():
        if not isinstance(key, str):
            raise TypeError(f"the key {key!r} is not a string")
        _write_value(struct.fields[key], item, depth + 1)


def _write_value(value: Any, plain: Any, depth: int = 0) -> None:
    if depth > _DEEPEST_VALUE:
        raise ValueError("a value is nested too deep, or contains itself")
    if plain is None:
        value.null_value = 0
    elif isinstance(plain, bool):
        value.bool_value = plain
    elif isinstance(plain, str):
        value.string_value = plain
    elif isinstance(plain, int | float):
        if isinstance(plain, int) and abs(plain) > 2**53:
            raise ValueError(f"{plain} would lose digits as a number; send it as a string")
        value.number_value = plain
    elif isinstance(plain, list | tuple):
        value.list_value.SetInParent()
        for item in plain:
            _write_value(value.list_value.values.add(), item, depth + 1)
    elif isinstance(plain, Mapping):
        value.struct_value.SetInParent()
        _write_struct(value.struct_value, plain, depth)
    else:
        raise TypeError(f"a {type(plain).__name__} is not a JSON value")


_WRITERS: dict[str, Write] = {
    "google.protobuf.Struct": _write_struct,
    "google.protobuf.Value": _write_value,
    "google.protobuf.Duration": lambda span, seconds: span.FromMicroseconds(round(seconds * 1e6)),
    "google.protobuf.Timestamp": lambda at, time: at.FromDatetime(time.astimezone(datetime.UTC)),
}


def _field_writer(field: Any) -> Write | None:
    """None for a field that takes its value as it is."""
    name = field.name
    if _is_map(field):
        return lambda message, plain: getattr(message, name).update(plain)
    if field.enum_type:
        numbers = {text: number for number, text in _enum_names(field.enum_type).items()}

        def write_enum(message: Any, plain: Any) -> None:
            if plain not in numbers:
                raise ValueError(
                    f"{name} is {plain!r}; choose from: {', '.join(list(numbers)[1:])}"
                )
            setattr(message, name, numbers[plain])

        return write_enum
    write = _writer(field.message_type) if field.message_type else None

    def write_list(message: Any, plain: Any) -> None:
        if type(plain) is not list and isinstance(plain, str | Mapping):
            raise TypeError(f"{name} must be a list")
        items = getattr(message, name)
        for item in plain:
            if write:
                write(items.add(), item)
            else:
                items.append(item)

    def write_message(message: Any, plain: Any) -> None:
        assert write
        part = getattr(message, name)
        part.SetInParent()
        write(part, plain)

    if _is_repeated(field):
        return write_list
    return write_message if write else None


@functools.cache
def _writer(descriptor: Any) -> Write:
    if descriptor.full_name in _WRITERS:
        return _WRITERS[descriptor.full_name]
    writers = {field.name: _field_writer(field) for field in descriptor.fields}

    def write(message: Any, plain: Mapping[str, Any]) -> None:
        for name, value in plain.items():
            if name not in writers:
                raise TypeError(f"{descriptor.name} has no {name!r}; it has: {', '.join(writers)}")
            if value is None:
                continue
            if write_field := writers[name]:
                write_field(message, value)
            else:
                setattr(message, name, value)

    return write
