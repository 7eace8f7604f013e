// Converts between plain objects and protobuf's encoding of the API's messages.

import protobuf from "protobufjs/minimal.js";
import { schema } from "./api.js";
import type { Field, Json, JsonObject } from "./schema.js";

type Reader = protobuf.Reader;
type Writer = protobuf.Writer;
type Plain = Record<string, unknown>;

// Past the server's limit, which then names the cause, but short of what protobuf cannot parse.
const DEEPEST_VALUE = 28;
const [VARINT, FIXED_64, SIZED] = [0, 1, 2];

// How one type of field is read and written, without its tag.
interface Kind {
  wireType: number;
  empty(): unknown;
  read(reader: Reader): unknown;
  write(writer: Writer, value: never, name: string): void;
}

export function encode(type: string, plain: object): Buffer {
  const writer = protobuf.Writer.create();
  writeFields(type, writer, plain as Plain);
  return writer.finish() as Buffer;
}

export function decode<T>(type: string, data: Buffer): T {
  return readFields(type, protobuf.Reader.create(data), data.length) as T;
}

function expect(holds: boolean, name: string, what: string): void {
  if (!holds) throw new TypeError(`${name} must be ${what}`);
}

function isPlainObject(value: unknown): value is Plain {
  return Object.prototype.toString.call(value) === "[object Object]";
}

// Plain assignment to `__proto__` would change the object's prototype.
function setMember(object: Plain, key: string, value: unknown): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true });
}

function endOf(reader: Reader): number {
  return reader.uint32() + reader.pos;
}

function writeString(writer: Writer, text: string, name: string): void {
  expect(typeof text === "string" && text.isWellFormed(), name, "a string of whole characters");
  writer.string(text);
}

function readStruct(reader: Reader): JsonObject {
  const struct: JsonObject = {};
  for (const end = endOf(reader); reader.pos < end;) {
    reader.uint32();
    const { key, value } = readFields("StructEntry", reader, endOf(reader));
    setMember(struct, key as string, value);
  }
  return struct;
}

function readValue(reader: Reader): Json {
  const end = endOf(reader);
  if (reader.pos === end) return null;
  const field = reader.uint32() >>> 3;
  if (field === 2) return reader.double();
  if (field === 3) return reader.string();
  if (field === 4) return reader.bool();
  if (field === 5) return readStruct(reader);
  if (field === 6) return readFields("ListValue", reader, endOf(reader)).values as Json[];
  reader.pos = end;
  return null;
}

function writeStruct(writer: Writer, struct: Plain, name: string, depth = 0): void {
  expect(isPlainObject(struct), name, "a plain object");
  writer.fork();
  for (const [key, value] of Object.entries(struct)) {
    if (value === undefined) continue;
    writeString(writer.uint32(10).fork().uint32(10), key, "a key");
    writeValue(writer.uint32(18), value, key, depth + 1);
    writer.ldelim();
  }
  writer.ldelim();
}

function writeValue(writer: Writer, value: unknown, name: string, depth = 0): void {
  if (depth > DEEPEST_VALUE) throw new TypeError("a value is nested too deep, or contains itself");
  writer.fork();
  if (value === null || value === undefined) writer.uint32(8).uint32(0);
  else if (typeof value === "number") writer.uint32(17).double(value);
  else if (typeof value === "string") writeString(writer.uint32(26), value, name);
  else if (typeof value === "boolean") writer.uint32(32).bool(value);
  else if (Array.isArray(value)) {
    writer.uint32(50).fork();
    for (const item of value) writeValue(writer.uint32(10), item, name, depth + 1);
    writer.ldelim();
  } else {
    expect(isPlainObject(value), name, "a JSON value");
    writeStruct(writer.uint32(42), value as Plain, name, depth);
  }
  writer.ldelim();
}

function readMilliseconds(reader: Reader): number {
  const { seconds, nanos } = readFields("Time", reader, endOf(reader));
  return (seconds as number) * 1000 + (nanos as number) / 1e6;
}

function writeMilliseconds(writer: Writer, milliseconds: number, name: string): void {
  expect(Number.isFinite(milliseconds), name, "a number of milliseconds");
  const seconds = Math.floor(milliseconds / 1000);
  const nanos = Math.floor((milliseconds - seconds * 1000) * 1e6);
  writeFields("Time", writer.fork(), { seconds, nanos });
  writer.ldelim();
}

function kind<T>(
  wireType: number,
  empty: () => T | undefined,
  read: (reader: Reader) => T,
  write: (writer: Writer, value: T, name: string) => void,
): Kind {
  return { wireType, empty, read, write };
}

function writeInteger(writer: Writer, value: number, name: string): void {
  expect(Number.isSafeInteger(value), name, "a whole number");
  writer.int64(value);
}

// prettier-ignore
const kinds: Record<string, Kind> = {
  string: kind(SIZED, () => "", (r) => r.string(), writeString),
  bytes: kind<Uint8Array>(SIZED, () => new Uint8Array(), (r) => r.bytes(), (w, v) => w.bytes(v)),
  bool: kind(VARINT, () => false, (r) => r.bool(), (w, v) => w.bool(v)),
  double: kind(FIXED_64, () => 0, (r) => r.double(), (w, v) => w.double(v)),
  int32: kind(VARINT, () => 0, (r) => r.int32(), writeInteger),
  uint32: kind(VARINT, () => 0, (r) => r.uint32(), writeInteger),
  int64: kind(VARINT, () => 0, (r) => toNumber(r.int64()), writeInteger),
  uint64: kind(VARINT, () => 0, (r) => toNumber(r.uint64()), writeInteger),
  Struct: kind<Plain>(SIZED, () => ({}), readStruct, writeStruct),
  Value: kind(SIZED, () => null, readValue, writeValue),
  Duration: kind(SIZED, () => undefined, readMilliseconds, writeMilliseconds),
  Timestamp: kind(SIZED, () => undefined, (r) => new Date(readMilliseconds(r)),
    (w, date, name) => writeMilliseconds(w, Number(date), name)),
};

function toNumber({ low, high }: protobuf.Long): number {
  return high * 2 ** 32 + (low >>> 0);
}

// prettier-ignore
const messages: Record<string, Field[]> = {
  ...schema.messages,
  Time: [[1, "seconds", "int64", "one"], [2, "nanos", "int32", "one"]],
  StructEntry: [[1, "key", "string", "one"], [2, "value", "Value", "one"]],
  ListValue: [[1, "values", "Value", "list"]],
};

for (const [type, names] of Object.entries(schema.enums)) {
  const numbers = new Map(Object.entries(names).map(([number, name]) => [name, Number(number)]));
  const choices = `one of: ${Object.values(names).slice(1).join(", ")}`;
  kinds[type] = kind(
    VARINT,
    () => names[0],
    (reader) => names[reader.int32()] ?? names[0],
    (writer, value, name) => {
      expect(numbers.has(value), name, choices);
      writer.int32(numbers.get(value)!);
    },
  );
}

for (const type of Object.keys(messages)) {
  kinds[type] = kind<Plain>(
    SIZED,
    () => decode(type, Buffer.alloc(0)),
    (reader) => readFields(type, reader, endOf(reader)),
    (writer, plain, name) => {
      expect(isPlainObject(plain), name, "a plain object");
      writeFields(type, writer.fork(), plain);
      writer.ldelim();
    },
  );
}

// A message's fields, in the forms that reading and writing look them up by.
const layouts = new Map(
  Object.entries(messages).map(([type, written]) => {
    const fields = written.map(([number, name, of, shape]) => {
      const kind = kinds[of];
      const makers = {
        list: () => [],
        map: () => ({}),
        optional: () => undefined,
        one: kind.empty,
      };
      return { number, name, kind, shape, empty: makers[shape] };
    });
    const byNumber: typeof fields = [];
    for (const field of fields) byNumber[field.number] = field;
    const blank: Plain = Object.fromEntries(fields.map(({ name }) => [name, undefined]));
    return [type, { fields, byNumber, blank, byName: new Map(fields.map((f) => [f.name, f])) }];
  }),
);

function readFields(type: string, reader: Reader, end: number): Plain {
  const { fields, byNumber, blank } = layouts.get(type)!;
  const plain = { ...blank };
  while (reader.pos < end) {
    const tag = reader.uint32();
    const field = byNumber[tag >>> 3];
    if (!field) {
      reader.skipType(tag & 7);
    } else if (field.shape === "map") {
      const { key, value } = field.kind.read(reader) as Plain;
      setMember((plain[field.name] ??= {}) as Plain, key as string, value);
    } else if (field.shape === "list") {
      const list = (plain[field.name] ??= []) as unknown[];
      if ((tag & 7) === field.kind.wireType) list.push(field.kind.read(reader));
      else for (const last = endOf(reader); reader.pos < last;) list.push(field.kind.read(reader));
    } else {
      plain[field.name] = field.kind.read(reader);
    }
  }
  for (const field of fields) {
    if (plain[field.name] === undefined) plain[field.name] = field.empty();
  }
  return plain;
}

function writeFields(type: string, writer: Writer, plain: Plain): void {
  const { byName } = layouts.get(type)!;
  for (const name of Object.keys(plain)) {
    const value = plain[name];
    if (value === undefined) continue;
    const field = byName.get(name);
    if (!field) {
      throw new TypeError(`${type} has no "${name}"; it has: ${[...byName.keys()].join(", ")}`);
    }
    let items: unknown[] = [value];
    if (field.shape === "map") {
      items = Object.entries(value as Plain).map(([key, value]) => ({ key, value }));
    } else if (field.shape === "list") {
      expect(Array.isArray(value), name, "an array");
      items = value as unknown[];
    }
    const tag = (field.number << 3) | field.kind.wireType;
    for (const item of items) field.kind.write(writer.uint32(tag), item as never, name);
  }
}
