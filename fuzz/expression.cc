// Reads the input as every kind of program, and as each of the small formats: a JSON value, a
// stored value, a duration, a size and a retention.
#include "engine/base/byte_size.h"
#include "engine/base/duration.h"
#include "engine/expr/syntax/globals.h"
#include "engine/value/value_codec.h"
#include "fuzz/require.h"
#include "server/journal/retention.h"
#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

// The names that the tests of the language use most, with a value of each type.
constexpr absl::string_view kVariables = R"({"r": 0, "x": -1.5, "n": 3, "hp": 100, "b": true,
    "s": "a é😀", "a": [3, "1", [2], null], "o": {"k": {"v": 1}}, "fixed": 1, "unset": 0})";

void RequireRoundTrips(const Value& value) {
  if (!CheckValueLimits(value).ok()) return;
  std::string bytes;
  EncodeValue(value, bytes);
  absl::string_view unread = bytes;
  Value decoded;
  Require(DecodeValue(unread, decoded) && unread.empty() && decoded == value,
          "a stored value reads back the same", bytes);
  Require(decoded.depth() <= value.depth() && decoded.byte_size() <= value.byte_size(),
          "a value is no larger than it says", bytes);
  if (value.is_undefined()) return;
  const std::string json = ToJson(value);
  Require(!absl::IsInvalidArgument(ParseJson(json).status()), "ToJson gives JSON", json);
}

void RunAs(Program::Kind kind, absl::string_view source) {
  Sandbox sandbox(kVariables);
  const absl::StatusOr<Program> program = Program::Compile(source, kind, sandbox);
  RequirePlainText(program.status().message());
  if (!program.ok()) return;
  const Value result = program->Evaluate(sandbox);
  RequirePlainText(sandbox.error().message());
  if (sandbox.failed()) return;
  RequireRoundTrips(result);
  sandbox.BeginStep();
  program->Test(sandbox);
}

void ReadAsSmallFormats(absl::string_view text) {
  const absl::StatusOr<Value> json = ParseJson(text);
  RequirePlainText(json.status().message());
  if (json.ok()) RequireRoundTrips(*json);

  Value stored;
  if (absl::string_view unread = text; DecodeValue(unread, stored)) RequireRoundTrips(stored);

  const absl::StatusOr<Micros> duration = ParseDuration(text);
  RequirePlainText(duration.status().message());
  if (duration.ok()) {
    Require(*duration >= 0 && *duration <= kMaxDuration, "a duration is in range", text);
    Require(ParseDuration(FormatDuration(*duration)).ok(), "a shown duration reads back", text);
  }
  RequirePlainText(ParseByteSize(text).status().message());
  RequirePlainText(ParseRetention(text).status().message());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view text = AsText(data, size);
  ReadAsSmallFormats(text);
  // The loaders and protobuf let no other text reach the compiler.
  if (!IsValidUtf8(text)) return 0;
  FindGlobals(text);
  for (const Program::Kind kind :
       {Program::Kind::kExpression, Program::Kind::kStatements, Program::Kind::kTreeScript,
        Program::Kind::kGlobalExpression, Program::Kind::kGlobalScript}) {
    RunAs(kind, text);
  }
  return 0;
}

}  // namespace statehive
