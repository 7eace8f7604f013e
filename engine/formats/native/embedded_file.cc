#include "engine/formats/native/embedded_file.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/build/embed_child.h"
#include "engine/formats/behavior/behavior_assembler.h"
#include "engine/formats/behavior/xml_trees.h"
#include "engine/formats/native/bindings.h"
#include "engine/formats/native/imports.h"
#include "engine/formats/native/native_behavior.h"
#include "engine/formats/native/native_file.h"
#include "engine/formats/scxml/scxml_library.h"
#include "engine/formats/scxml/scxml_references.h"
#include "engine/formats/source_set.h"
#include "engine/lifecycle/child_task.h"

namespace statehive {
namespace {

constexpr size_t kMaxEmbeddingDepth = 8;

// Pairs each member of the task's `input` with the variable that it sets.
std::vector<Argument> InputArguments(MachineBuilder& builder, const NodeUse& use, bool any_name) {
  if (use.parameters.program != nullptr) {
    builder.diagnostics().Error(use.location,
                                "`input` names the file's variables, each with its own {expr}");
    return {};
  }
  std::vector<Argument> arguments;
  for (const Value::Member& member : use.parameters.literal.members()) {
    const absl::string_view name = member.key.string();
    if (!any_name && builder.names().FindPublic(name) == nullptr) {
      builder.diagnostics().Error(
          use.location,
          absl::StrCat("the file has no variable ", Quote(name), "; declare it under its context"));
    }
    arguments.push_back({builder.names().DeclarePublic(name).ref, {member.value}});
  }
  for (const Template& part : use.parameters.parts) arguments[part.position].value = part;
  return arguments;
}

std::optional<TreeLibrary> ReadEmbeddedNative(NativeReader& reader, DocumentNode& root) {
  Diagnostics& diagnostics = reader.builder().diagnostics();
  CheckFileKeys(reader, root, BehaviorFileKeys());
  for (const char* key : {"on", "invariants", "transient", "tagRules", "systems", "deleteAfterDone",
                          "deleteAfterIdle", "at", "contextTypes", "events", "timezone",
                          "maxLateness", "outageGrace", "retention"}) {
    if (const DocumentNode* entry = root.Find(key)) {
      diagnostics.Warn(reader.AtKey(*entry),
                       absl::StrCat(Quote(key), " has no effect in a file that runs as a task"));
    }
  }
  MergeImports(reader, root);
  Bindings bindings;
  ReadBindings(reader, root, bindings);
  ApplyBindings(bindings, reader.builder(), reader.sources());
  return ReadNativeTrees(reader, root);
}

// A statechart or a state tree is compiled by itself, and runs as a child.
std::unique_ptr<Task> MakeChildTask(absl::StatusOr<LoadedDefinition> loaded,
                                    MachineBuilder& builder, const NodeUse& use) {
  Diagnostics& diagnostics = builder.diagnostics();
  if (!loaded.ok()) {
    diagnostics.Error(use.location,
                      absl::StrCat("in this task's file:\n", loaded.status().message()));
    return nullptr;
  }
  for (const auto& [path, line, column, message] : loaded->warnings)
    diagnostics.Warn({path, line, column}, message);
  if (loaded->machine->parts().systems != nullptr) {
    diagnostics.Error(
        use.location,
        "a file that runs as a task cannot have tagRules or systems; move them to the main file");
  }
  const Layout& layout = loaded->machine->layout();
  for (const Value::Member& member : use.parameters.literal.members()) {
    const absl::string_view name = member.key.string();
    if (layout.FindPublicVariable(name) != kNone) continue;
    diagnostics.Error(use.location, absl::StrCat("the file has no variable ", Quote(name),
                                                 DidYouMean(name, layout.PublicVariableNames())));
  }
  for (const std::string& event : loaded->machine->parts().events)
    builder.AddEvent(event, /*from_clients=*/true);
  auto task = std::make_unique<ChildTask>(
      EmbedChild(std::move(loaded->machine), builder, use.state, use.key, use.location),
      use.parameters);
  builder.parts().children.push_back(task.get());
  return task;
}

std::unique_ptr<Task> ReadEmbedded(NativeReader& reader, const SourceFile& file,
                                   const NodeUse& use) {
  MachineBuilder& builder = reader.builder();
  if (IsScxmlFile(file)) {
    return MakeChildTask(ScxmlLibrary(reader.sources(), builder.registry()).Load(file, {}), builder,
                         use);
  }
  const size_t first_variable = builder.names().declarations().size();
  absl::StatusOr<DocumentNode> root;
  std::optional<TreeLibrary> library;
  if (IsXmlPath(file.path)) {
    library = ReadXmlTrees(file, reader.sources(), builder.diagnostics());
  } else if (root = ReadDocument(file); root.ok()) {
    if (root->Find("behaviorTree") == nullptr) {
      return MakeChildTask(
          CompileNative({file.path, *std::move(root)}, {}, reader.sources(), builder.registry()),
          builder, use);
    }
    library = ReadEmbeddedNative(reader, *root);
  } else {
    builder.diagnostics().Error(use.location, root.status().message());
  }
  if (!library.has_value()) return nullptr;
  const std::vector<Argument> inputs = InputArguments(builder, use, IsXmlPath(file.path));
  BehaviorTree tree = AssembleBehaviorTree(*std::move(library), reader, &use);

  // The task starts like a new instance each time: every variable gets its default, then its input.
  std::vector<Argument> arguments;
  const std::deque<NameScopes::Declaration>& declarations = builder.names().declarations();
  for (size_t next = first_variable; next < declarations.size(); ++next) {
    if (!declarations[next].hidden) continue;  // Shared with the instance, so not reset.
    arguments.push_back({declarations[next].ref, {declarations[next].initial}});
  }
  arguments.insert(arguments.end(), inputs.begin(), inputs.end());
  TaskLeaf::Outputs results;
  for (const auto& [name, variable] : builder.names().FileVariables()) {
    results.emplace_back(name, variable->ref);
  }
  return MakeBehaviorTask(std::move(tree), std::move(arguments), std::move(results));
}

}  // namespace

Task* EmbedFile(NativeReader& reader, const DocumentNode& path, const NodeUse& use,
                std::optional<Delay> timeout) {
  MachineBuilder& builder = reader.builder();
  SourceSet& sources = reader.sources();
  const SourceFile* file = sources.Find(reader.Name(path), reader.At(path), builder.diagnostics());
  if (file == nullptr || builder.diagnostics().full() ||
      !sources.Count(1, file->bytes.size(), reader.At(path), builder.diagnostics())) {
    return nullptr;
  }
  if (std::ranges::count(sources.open, file) > 0) {
    reader.Error(path, absl::StrCat(Quote(file->path),
                                    " would be a task of itself; files cannot be recursive"));
    return nullptr;
  }
  if (sources.open.size() > kMaxEmbeddingDepth) {
    reader.Error(path,
                 absl::StrCat("files are nested deeper than the limit of ", kMaxEmbeddingDepth));
    return nullptr;
  }
  sources.open.push_back(file);
  TreeBindings outer_bindings = sources.tree_bindings;
  NativeReader inner(builder, file->path, sources);
  Task* task =
      builder.AddEmbeddingTask(use, timeout, [&] { return ReadEmbedded(inner, *file, use); });
  sources.tree_bindings = std::move(outer_bindings);
  sources.open.pop_back();
  return task;
}

}  // namespace statehive
