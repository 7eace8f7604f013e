#include "engine/formats/native/native_file.h"

#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/behavior/behavior_assembler.h"
#include "engine/formats/behavior/xml_trees.h"
#include "engine/formats/native/bindings.h"
#include "engine/formats/native/imports.h"
#include "engine/formats/native/native_behavior.h"
#include "engine/formats/native/native_chart.h"
#include "engine/formats/native/native_systems.h"
#include "engine/formats/native/native_timing.h"
#include "engine/formats/native/native_tree.h"
#include "engine/formats/native/native_types.h"
#include "engine/formats/source_set.h"

namespace statehive {
namespace {

const NativeReader::Keys kKeysOfAnyFile = {
    "id", "transient", "invariants", "tagRules", "systems", "deleteAfterDone", "deleteAfterIdle",
    "imports", "contextTypes", "events", "timezone", "maxLateness", "outageGrace", "retention",
    "verify",
    // Editors write these keys, which do not affect how the machine runs.
    "$schema", "version", "types", "schema", "schemas", "tsTypes", "predictableActionArguments",
    "preserveActionOrder"};

MachineParts::Retention ReadRetention(NativeReader& reader, const DocumentNode& node) {
  const auto age = [&](const DocumentNode& given) {
    const Micros duration = reader.Duration(given);
    if (duration < kSecond) reader.Error(given, "a retention is at least 1s; write such as 400d");
    return duration;
  };
  if (node.kind != DocumentNode::Kind::kMap) {
    const Micros all = age(node);
    return {all, all};
  }
  reader.CheckMap(node, "`retention`", {"transitions", "others"});
  const DocumentNode* transitions = node.Find("transitions");
  const DocumentNode* others = node.Find("others");
  if (transitions == nullptr)
    reader.Error(node, "`retention` is an age such as 400d, or has `transitions`");
  return {transitions == nullptr ? 0 : age(*transitions), others == nullptr ? 0 : age(*others)};
}

// Call after reading the machine, since its evaluators declare variables that `transient` may name.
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
  ReadTimeRules(reader, root);
  if (const DocumentNode* node = reader.FindNewKey(root, "retention"))
    builder.parts().retention = ReadRetention(reader, *node);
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
  std::optional<TreeLibrary> library =
      is_xml ? ReadXmlTrees(*reader.sources().open.front(), reader.sources(), builder.diagnostics())
             : ReadNativeTrees(reader, root);
  if (!library.has_value()) return nullptr;
  builder.parts().open = is_xml;
  return [tree = AssembleBehaviorTree(*std::move(library), reader, nullptr),
          reactions = reader.ReactionsOf(root)](MachineParts parts) mutable {
    return MakeBehaviorMachine(std::move(parts), std::move(tree), std::move(reactions));
  };
}

MachineMaker ReadMachine(NativeReader& reader, const DocumentNode& root, bool is_xml,
                         const XstateDialect& dialect) {
  if (is_xml || root.Find("behaviorTree") != nullptr) return ReadBehavior(reader, root, is_xml);
  if (root.Find("stateTree") != nullptr) {
    return [tree = ReadTree(reader, root)](MachineParts parts) mutable {
      return MakeStateTree(std::move(parts), std::move(tree));
    };
  }
  return [chart = ReadChart(reader, root, dialect)](MachineParts parts) mutable {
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
  keys.insert(keys.end(), BindingKeys().begin(), BindingKeys().end());
  return reader.CheckMap(root, "a definition", keys);
}

absl::StatusOr<LoadedDefinition> CompileNative(NativeFile main_file,
                                               const std::vector<NativeFile>& with_files,
                                               SourceSet& sources, const NodeRegistry& nodes) {
  MachineBuilder builder(nodes);
  NativeReader reader(builder, main_file.path, sources);
  const DocumentNode& root = main_file.root;
  const bool is_xml = IsXmlPath(main_file.path);
  XstateDialect dialect;
  if (!is_xml && root.Find("behaviorTree") == nullptr && root.Find("stateTree") == nullptr) {
    dialect = NormalizeXstate(reader, main_file.root);
  }
  if (!CheckFileKeys(reader, root, KeysOfKind(root))) return builder.diagnostics().status();

  MergeImports(reader, main_file.root);
  Bindings bindings;
  ReadBindings(reader, root, bindings);
  NativeReader::Keys with_keys = BindingKeys();
  with_keys.insert(with_keys.end(), {"contextTypes", "events", "verify"});
  ReadWithFiles(with_files, builder, sources, bindings, with_keys);
  ApplyBindings(bindings, builder, sources);
  for (const NativeFile& file : with_files) MergeTypes(reader, file, main_file.root);
  ReadTypes(reader, root);

  LoadedDefinition loaded;
  if (const DocumentNode* id = root.Find("id")) loaded.name = reader.Name(*id);
  MachineMaker make = ReadMachine(reader, root, is_xml, dialect);
  if (!bindings.trees.main.empty() && !sources.has_xml_tree) {
    builder.diagnostics().Warn(bindings.trees.main_location,
                               "`main` has no effect, since the definition has no tree in XML");
  }
  ReadRules(reader, root);
  ReadVerifySpec(reader, root, /*in_scenario=*/false, loaded.verify);
  for (const NativeFile& file : with_files) {
    NativeReader with_reader(builder, file.path, sources);
    ReadVerifySpec(with_reader, file.root, /*in_scenario=*/false, loaded.verify);
  }
  MachineParts parts = builder.Finish(reader.At(root));
  if (!builder.diagnostics().ok()) return builder.diagnostics().status();

  loaded.machine = make(std::move(parts));
  loaded.warnings = builder.diagnostics().warnings();
  return loaded;
}

}  // namespace statehive
