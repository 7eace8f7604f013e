#include "engine/formats/native/bindings.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/formats/source_set.h"

namespace statehive {
namespace {

// Editors export `NAME: {}` for a name that they have no code for.
bool IsPlaceholder(const DocumentNode& entry) {
  return entry.kind == DocumentNode::Kind::kMap && entry.children.empty();
}

void ReadData(NativeReader& reader, const DocumentNode* map, std::vector<Bindings::Datum>& data) {
  for (const DocumentNode& entry : reader.Entries(map)) {
    data.push_back({reader.KeyName(entry), reader.Literal(entry), reader.AtKey(entry)});
  }
}

void ReadExpressions(NativeReader& reader, const DocumentNode* map,
                     std::vector<Bindings::Code>& bound) {
  for (const DocumentNode& entry : reader.Entries(map)) {
    if (!IsPlaceholder(entry)) bound.push_back({reader.KeyName(entry), reader.SourceOf(entry)});
  }
}

void ReadActionBinding(NativeReader& reader, const DocumentNode& entry, Bindings& bindings) {
  if (IsPlaceholder(entry)) return;
  const DocumentNode* code = entry.Find("do");
  if (code == nullptr && reader.tolerates_unknown_keys()) {
    return reader.Warn(entry, "this is ignored; bind an action as {do: STATEMENTS}");
  }
  if (code == nullptr) {
    return reader.Error(entry, "bind an action as {do: STATEMENTS}");
  }
  reader.CheckMap(entry, "an action's binding", {"do", "params"});
  const DocumentNode* params = entry.Find("params");
  bindings.actions.push_back({reader.KeyName(entry), reader.StatementsSource(*code),
                              reader.Entries(params).empty() ? Value() : reader.Literal(*params)});
}

TreeAttribute ReadBoundPort(NativeReader& reader, const DocumentNode& entry) {
  TreeAttribute port{reader.KeyName(entry), entry.text, reader.At(entry)};
  if (const DocumentNode* expression = entry.Find("expr")) {
    reader.CheckMap(entry, "a computed port", {"expr"});
    port.text = reader.SourceOf(*expression).text;
    port.is_expression = true;
  } else if (entry.kind != DocumentNode::Kind::kScalar) {
    reader.Error(entry, "a port here is a literal, '{key}' in quotes, or {expr: …}");
  }
  return port;
}

NodeBinding ReadNodeBinding(NativeReader& reader, const DocumentNode& entry) {
  using enum NodeBinding::Kind;
  for (const auto& [key, kind] : {std::pair("if", kIf), std::pair("do", kDo)}) {
    const DocumentNode* code = entry.Find(key);
    if (code == nullptr || entry.Find("as") != nullptr) continue;
    reader.CheckMap(entry, absl::StrCat("a node's binding with `", key, "`"), {key});
    const Source source = kind == kIf ? reader.SourceOf(*code) : reader.StatementsSource(*code);
    return {kind, source.text, source.location};
  }
  const DocumentNode& type = entry.Find("as") != nullptr ? *entry.Find("as") : entry;
  NativeReader::Keys known = {"task", "instant", "condition"};  // As NodeBinding::Kind.
  for (const auto& [name, built_in] : BuiltInNodes()) known.push_back(name);
  const auto position = std::ranges::find(known, type.text) - known.begin();
  NodeBinding binding{
      static_cast<NodeBinding::Kind>(std::min<int>(position, static_cast<int>(kBuiltIn))),
      type.text, reader.At(type)};
  if (position == std::ssize(known)) {
    reader.Error(type, absl::StrCat("bind a node as task, instant, condition, a built-in node, "
                                    "{as: NODE, PORT: …}, {if: …} or {do: …}",
                                    DidYouMean(type.text, known)));
    return {};
  }
  if (binding.kind != kBuiltIn && &type != &entry) reader.CheckMap(entry, "this binding", {"as"});
  for (const DocumentNode& port : entry.children) {
    if (port.key == "as" || port.key == "meta" || port.key == "description") continue;
    binding.ports.push_back(ReadBoundPort(reader, port));
  }
  return binding;
}

}  // namespace

const NativeReader::Keys& BindingKeys() {
  static const NativeReader::Keys kKeys = {"context", "constants", "guards", "delays",
                                           "actions", "nodes",     "main"};
  return kKeys;
}

void ReadBindings(NativeReader& reader, const DocumentNode& root, Bindings& bindings) {
  const DocumentNode* context = root.Find("context");
  if (context != nullptr && absl::StartsWith(context->text, "{{")) {
    reader.Warn(*context,
                "the editor had code here, so there are no variables; give them in a --with file, "
                "as context: {NAME: VALUE}");
  } else {
    ReadData(reader, context, bindings.context);
  }
  ReadData(reader, root.Find("constants"), bindings.constants);
  ReadExpressions(reader, root.Find("guards"), bindings.guards);
  ReadExpressions(reader, root.Find("delays"), bindings.delays);
  for (const DocumentNode& entry : reader.Entries(root.Find("actions"))) {
    ReadActionBinding(reader, entry, bindings);
  }
  for (const DocumentNode& entry : reader.Entries(root.Find("nodes"))) {
    bindings.trees.nodes[reader.KeyName(entry)] =
        std::make_shared<NodeBinding>(ReadNodeBinding(reader, entry));
  }
  if (const DocumentNode* main = root.Find("main")) {
    bindings.trees.main = reader.Name(*main);
    bindings.trees.main_location = reader.At(*main);
  }
}

void ReadWithFiles(const std::vector<NativeFile>& files, MachineBuilder& builder,
                   SourceSet& sources, Bindings& bindings, const NativeReader::Keys& keys) {
  for (const NativeFile& file : files) {
    NativeReader reader(builder, file.path, sources);
    if (reader.CheckMap(file.root, "a --with file", keys)) {
      ReadBindings(reader, file.root, bindings);
    }
  }
}

void ApplyBindings(const Bindings& bindings, MachineBuilder& builder, SourceSet& sources) {
  for (const auto& [name, value, location] : bindings.context) {
    builder.names().DeclarePublic(name).initial = value;
    builder.Note(Mention::Kind::kVariable, name, location);
  }
  for (const auto& [name, value, location] : bindings.constants) {
    if (builder.names().FindPublic(name) != nullptr) {
      builder.diagnostics().Error(location, absl::StrCat(Quote(name), " is under context too"));
    }
    builder.names().DeclareConstant(name, value);
  }
  for (const Bindings::Code& guard : bindings.guards) builder.BindGuard(guard.name, guard.source);
  for (const Bindings::Code& delay : bindings.delays) builder.BindDelay(delay.name, delay.source);
  for (const auto& [name, source, default_params] : bindings.actions) {
    builder.BindAction(name, source, default_params);
  }
  TreeBindings& trees = sources.tree_bindings;
  for (const auto& [name, binding] : bindings.trees.nodes) trees.nodes[name] = binding;
  if (bindings.trees.main.empty()) return;
  trees.main = bindings.trees.main;
  trees.main_location = bindings.trees.main_location;
}

}  // namespace statehive
