#include "server/formats/native_file.h"

#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/expr/text.h"
#include "server/formats/behavior_assembler.h"
#include "server/formats/native_behavior.h"
#include "server/formats/native_chart.h"
#include "server/formats/native_systems.h"
#include "server/formats/native_tree.h"
#include "server/formats/source_set.h"
#include "server/formats/xml_trees.h"

namespace statehive {
namespace {

const NativeReader::Keys kKeysOfAnyFile = {
    "id", "context", "transient", "guards", "delays", "invariants", "tagRules", "systems",
    "deleteAfterDone", "deleteAfterIdle",
    // Editors write these, and they say nothing of how the machine runs.
    "$schema", "version", "types", "schema", "schemas", "tsTypes", "predictableActionArguments",
    "preserveActionOrder"};

// After the machine, since its evaluators declare variables too.
void ReadRules(NativeReader& reader, const DocumentNode& root) {
  MachineBuilder& builder = reader.builder();
  for (const DocumentNode& item : NativeReader::Items(root.Find("transient"))) {
    const std::string name = reader.Name(item);
    if (NameScopes::Declaration* variable = builder.names().FindPublic(name)) {
      variable->transient = true;
    } else {
      reader.Error(item, absl::StrCat("no variable ", Quote(name), "; declare it under context"));
    }
  }
  ReadSystems(reader, root);
  builder.parts().invariants = reader.Expressions(root.Find("invariants"));
  if (const DocumentNode* node = root.Find("deleteAfterDone")) {
    builder.ExpireAfterDone(reader.Duration(*node));
  }
  if (const DocumentNode* node = root.Find("deleteAfterIdle")) {
    builder.ExpireAfterIdle(reader.Duration(*node));
  }
}

// Makes the machine once the builder has finished without an error.
using MachineMaker = absl::AnyInvocable<std::unique_ptr<const Machine>(MachineParts)>;

MachineMaker ReadBehavior(NativeReader& reader, const DocumentNode& root, bool is_xml) {
  MachineBuilder& builder = reader.builder();
  const std::optional<TreeLibrary> library =
      is_xml ? ReadXmlTrees(*reader.sources().open.front(), reader.sources(), builder.diagnostics())
             : ReadNativeTrees(reader, root);
  if (!library.has_value()) return nullptr;
  builder.parts().open = is_xml;
  return [tree = AssembleBehaviorTree(*library, reader, nullptr),
          reactions = reader.ReactionsOf(root.Find("on"))](MachineParts parts) mutable {
    return MakeBehaviorMachine(std::move(parts), std::move(tree), std::move(reactions));
  };
}

MachineMaker ReadMachine(NativeReader& reader, const DocumentNode& root, bool is_xml) {
  if (is_xml || root.Find("behaviorTree") != nullptr) return ReadBehavior(reader, root, is_xml);
  if (root.Find("stateTree") != nullptr) {
    return [tree = ReadTree(reader, root)](MachineParts parts) mutable {
      return MakeStateTree(std::move(parts), std::move(tree));
    };
  }
  return [chart = ReadChart(reader, root)](MachineParts parts) mutable {
    return MakeStatechart(std::move(parts), std::move(chart));
  };
}

NativeReader::Keys KeysOfKind(const DocumentNode& root) {
  if (root.Find("behaviorTree") != nullptr) return BehaviorFileKeys();
  if (root.Find("stateTree") != nullptr) return TreeFileKeys();
  NativeReader::Keys keys = ChartRootKeys();
  keys.insert(keys.end(), {"stateTree", "behaviorTree"});
  return keys;
}

}  // namespace

bool CheckFileKeys(NativeReader& reader, const DocumentNode& root, NativeReader::Keys keys) {
  keys.insert(keys.end(), kKeysOfAnyFile.begin(), kKeysOfAnyFile.end());
  return reader.CheckMap(root, "a definition", keys);
}

void ReadBindings(NativeReader& reader, const DocumentNode& root) {
  MachineBuilder& builder = reader.builder();
  const DocumentNode* context = root.Find("context");
  // An export holds a placeholder such as "{{initialContext}}" where the editor had code.
  if (context != nullptr && !absl::StartsWith(context->text, "{{")) {
    for (const DocumentNode& variable : reader.Entries(context)) {
      builder.names().DeclarePublic(reader.KeyName(variable)).initial = reader.Literal(variable);
      builder.Note(Mention::Kind::kVariable, variable.key, reader.AtKey(variable));
    }
  }
  for (const DocumentNode& guard : reader.Entries(root.Find("guards"))) {
    builder.BindGuard(reader.KeyName(guard), reader.SourceOf(guard));
  }
  for (const DocumentNode& delay : reader.Entries(root.Find("delays"))) {
    builder.BindDelay(reader.KeyName(delay), reader.SourceOf(delay));
  }
}

absl::StatusOr<LoadedDefinition> CompileNative(const NativeFile& main_file,
                                               const std::vector<NativeFile>& with_files,
                                               SourceSet& sources, const NodeRegistry& nodes) {
  MachineBuilder builder(nodes);
  NativeReader reader(builder, main_file.path, sources);
  const DocumentNode& root = main_file.root;
  if (!CheckFileKeys(reader, root, KeysOfKind(root))) return builder.diagnostics().status();

  ReadBindings(reader, root);
  for (const NativeFile& file : with_files) {
    NativeReader with_reader(builder, file.path, sources);
    if (with_reader.CheckMap(file.root, "a --with file", {"context", "guards", "delays"})) {
      ReadBindings(with_reader, file.root);
    }
  }

  LoadedDefinition loaded;
  if (const DocumentNode* id = root.Find("id")) loaded.name = reader.Name(*id);
  MachineMaker make = ReadMachine(reader, root, IsXmlPath(main_file.path));
  ReadRules(reader, root);
  MachineParts parts = builder.Finish(reader.At(root));
  if (!builder.diagnostics().ok()) return builder.diagnostics().status();

  loaded.machine = make(std::move(parts));
  loaded.warnings = builder.diagnostics().warnings();
  return loaded;
}

}  // namespace statehive
