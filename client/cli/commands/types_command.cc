// `statehive types`: writes a definition's names and types for the Python or TypeScript package.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/output/read.h"
#include "client/cli/output/text.h"
#include "client/cli/shared_flags.h"
#include "engine/value/json.h"
#include "engine/world/world.h"
#include "proto/mapping/requests.h"
#include "proto/mapping/responses.h"
#include "proto/mapping/values.h"

namespace statehive::cli {
namespace {

struct TypesOptions {
  std::string path;
  std::vector<std::string> with_files;
  std::string language;
};

// "open-ticket" becomes "OpenTicket".
std::string Capitalized(absl::string_view name) {
  std::string words;
  bool starts_word = true;
  for (const char c : name) {
    if (absl::ascii_isalnum(c)) words += starts_word ? absl::ascii_toupper(c) : c;
    starts_word = !absl::ascii_isalnum(c);
  }
  return words;
}

// JSON's way to write a string is also Python's and TypeScript's.
std::string StringLiteral(absl::string_view text) { return ToJson(Value::String(text)); }

Value KeywordOf(const Value& schema, absl::string_view keyword) {
  const Value* found = schema.Find(keyword);
  return found == nullptr ? Value() : *found;
}

// Writes the types that a JSON Schema describes, as far as the language can tell them.
class TypeWriter {
 public:
  TypeWriter(const v1::Definition& definition, bool is_python)
      : definition_(definition), is_python_(is_python), prefix_(Capitalized(definition.name())) {
    if (prefix_.empty() || absl::ascii_isdigit(prefix_[0])) prefix_.insert(0, "Machine");
  }

  std::string Write() && {
    absl::StrAppend(&out_, is_python_ ? "#" : "//", " Written by `statehive types`.\n\n",
                    is_python_ ? "from collections.abc import Mapping\n"
                                 "from typing import Any, Literal, Never, NotRequired, Protocol, "
                                 "TypedDict, TypeVar, overload\n"
                               : "import type { Json, JsonObject } from \"statehive\";\n",
                    "\n");
    std::vector<std::string> events;
    for (const auto& [name, schema] : definition_.event_types().fields()) events.push_back(name);
    for (const std::string& name : definition_.events()) {
      if (!name.ends_with('*')) events.push_back(name);
    }
    std::ranges::sort(events);
    events.erase(std::ranges::unique(events).begin(), events.end());
    DeclareNames("State", definition_.states());
    DeclareNames("Event", events);
    DeclareNames("Task", definition_.tasks());
    DeclareNames("Action", definition_.actions());
    Value variables = Value::Object();
    variables.Set("properties", ToVariables(definition_.context_types()).value_or(Value()));
    Declare("Variables", ObjectType(variables, "Context"));
    DeclareEvents(events, ToVariables(definition_.event_types()).value_or(Value()));
    return std::move(out_);
  }

 private:
  const char* Either(const char* python, const char* typescript) const {
    return is_python_ ? python : typescript;
  }

  void Declare(absl::string_view name, absl::string_view type) {
    absl::StrAppend(&out_, Either("", "export type "), prefix_, name, " = ", type,
                    Either("\n", ";\n"));
  }

  void DeclareNames(absl::string_view name, const auto& names) {
    std::vector<std::string> literals;
    literals.reserve(names.size());
    for (const std::string& one : names) literals.push_back(StringLiteral(one));
    Declare(name, OneOf(literals));
  }

  std::string OneOf(const std::vector<std::string>& literals) const {
    if (literals.empty()) return Either("Never", "never");
    return is_python_ ? absl::StrCat("Literal[", absl::StrJoin(literals, ", "), "]")
                      : absl::StrJoin(literals, " | ");
  }

  void DeclareEvents(const std::vector<std::string>& events, const Value& schemas) {
    std::string members;
    for (const std::string& event : events) {
      const Value schema = KeywordOf(schemas, event);
      const std::string data = ObjectType(schema, Capitalized(event) + "Data");
      if (!is_python_) {
        absl::StrAppend(&members, "  ", StringLiteral(event), ": ", data, ";\n");
        continue;
      }
      absl::StrAppend(
          &members, events.size() > 1 ? "    @overload\n" : "",
          "    def __call__(self, instance_id: str, event: ", OneOf({StringLiteral(event)}),
          ", data: ", data, KeywordOf(schema, "required").items().empty() ? " = ..." : "",
          ", *, create_if_missing: str = ..., request_id: str = ...) -> _Answer: ...\n");
    }
    if (!is_python_) return Declare("Events", absl::StrCat("{\n", members, "}"));
    absl::StrAppend(
        &out_, "\n_Answer = TypeVar(\"_Answer\", covariant=True)\n\n\nclass ", prefix_,
        "Send(Protocol[_Answer]):\n",
        "    \"\"\"A client's `send`, which takes only this definition's events.\"\"\"\n\n",
        members);
  }

  // `name` is for the classes that Python needs.
  std::string TypeOf(const Value& schema, const std::string& name) {
    const Value choices = KeywordOf(schema, "enum");
    const auto is_literal = [](const Value& one) {
      return one.is_string() || (one.is_number() && one.number() == std::trunc(one.number()) &&
                                 std::abs(one.number()) < 1e15);
    };
    std::vector<std::string> types;
    if (choices.is_array() && std::ranges::all_of(choices.items(), is_literal)) {
      for (const Value& choice : choices.items()) types.push_back(ToJson(choice));
      return OneOf(types);
    }
    const Value kinds = KeywordOf(schema, "type");
    for (const Value& kind : kinds.is_string() ? absl::MakeConstSpan(&kinds, 1) : kinds.items())
      types.push_back(TypeOfKind(kind.string(), schema, name));
    return types.empty() ? Either("Any", "Json") : absl::StrJoin(types, " | ");
  }

  std::string TypeOfKind(absl::string_view kind, const Value& schema, const std::string& name) {
    if (kind == "object") return ObjectType(schema, name);
    if (kind == "array")
      return absl::StrCat(Either("list[", "Array<"),
                          TypeOf(KeywordOf(schema, "items"), name + "Item"), Either("]", ">"));
    if (kind == "integer") return Either("int", "number");
    if (kind == "number") return Either("float", "number");
    if (kind == "string") return Either("str", "string");
    return kind == "boolean" ? Either("bool", "boolean") : Either("None", "null");
  }

  std::string ObjectType(const Value& schema, const std::string& name) {
    const Value properties = KeywordOf(schema, "properties");
    if (properties.members().empty()) return Either("Mapping[str, Any]", "JsonObject");
    const Value required = KeywordOf(schema, "required");
    std::vector<std::string> members;
    for (const auto& [key, member] : properties.members()) {
      const std::string type = TypeOf(member, name + Capitalized(key.string()));
      const bool is_required = std::ranges::count(required.items(), key) > 0;
      members.push_back(is_required ? absl::StrCat(ToJson(key), ": ", type)
                                    : absl::StrCat(ToJson(key), Either(": NotRequired[", "?: "),
                                                   type, Either("]", "")));
    }
    if (!is_python_) return absl::StrCat("{ ", absl::StrJoin(members, "; "), " }");
    std::string unique = name;
    while (!classes_.insert(unique).second) unique += '_';
    Declare(unique, absl::StrCat("TypedDict(\"", prefix_, unique, "\", {",
                                 absl::StrJoin(members, ", "), "})"));
    return prefix_ + unique;
  }

  const v1::Definition& definition_;
  const bool is_python_;
  std::string prefix_;
  absl::flat_hash_set<std::string> classes_;
  std::string out_;
};

int WriteTypes(const TypesOptions& options, const GlobalOptions& /*globals*/) {
  const auto request = ReadDefinition(options.path, options.with_files);
  if (!request.ok()) return FailWith(request.status().message());
  const absl::StatusOr<PutResult> put = World().Load(request->name(), ToSource(*request));
  if (!put.ok()) {
    std::cerr << PrintableLines(put.status().message()) << '\n';
    return EXIT_FAILURE;
  }
  v1::PutDefinitionResponse loaded;
  FillResponse(*put, loaded);
  std::cout << TypeWriter(loaded.definition(), options.language == "python").Write();
  return EXIT_SUCCESS;
}

}  // namespace

void DeclareTypes(CommandLine& cli) {
  const CommandSpec types = cli.Add("types", "Write a definition's types for Python or TypeScript",
                                    "types elevator.yaml --lang python > elevator.py");
  TypesOptions& options = types.Handle(WriteTypes);
  types.Text("FILE", "The definition", options.path).Required();
  types.Text("--lang", "The language", options.language).OneOf({"python", "typescript"}).Required();
  AddWithFiles(types, options.with_files);
}

}  // namespace statehive::cli
