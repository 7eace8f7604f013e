// Reads the constructs that every kind of native file is written with. What is wrong becomes a
// diagnostic and a harmless stand-in, so that reading goes on and finds the next fault too.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_READER_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_READER_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "engine/build/builder.h"
#include "engine/formats/document/document.h"
#include "engine/statechart/chart.h"

namespace statehive {

struct SourceSet;

struct NativeFile {
  absl::string_view path;
  DocumentNode root;
};

class NativeReader {
 public:
  using Keys = std::vector<std::string>;

  NativeReader(MachineBuilder& builder, absl::string_view path, SourceSet& sources)
      : builder_(builder), path_(path), sources_(sources) {}

  MachineBuilder& builder() { return builder_; }
  SourceSet& sources() { return sources_; }
  Location At(const DocumentNode& node) const { return {path_, node.line, node.column}; }
  Location AtKey(const DocumentNode& node) const { return {path_, node.key_line, node.key_column}; }
  void Error(const DocumentNode& node, absl::string_view message);
  void Warn(const DocumentNode& node, absl::string_view message);

  // Whether `node` is a map, or empty. `meta` and `description` are allowed beside `keys`.
  bool CheckMap(const DocumentNode& node, absl::string_view what, const Keys& keys);
  // From now on an unknown key is only a warning, unless it is nearly one of `vital`.
  void TolerateUnknownKeys(Keys vital) { vital_keys_ = std::move(vital); }
  bool tolerates_unknown_keys() const { return !vital_keys_.empty(); }
  // Each of these takes null for a key that is absent.
  absl::Span<const DocumentNode> Entries(const DocumentNode* map);
  static absl::Span<const DocumentNode> Items(const DocumentNode* one_or_list);
  bool Flag(const DocumentNode* node);
  // The position in `words` of the one that `node` holds; 0 when absent or wrong.
  int Choice(const DocumentNode* node, const Keys& words);

  std::string Name(const DocumentNode& node);
  std::string KeyName(const DocumentNode& entry);
  Source SourceOf(const DocumentNode& node);
  Value Literal(const DocumentNode& node);
  Micros Duration(const DocumentNode& node);
  Delay DelayOf(const DocumentNode& node);
  // Whether DelayOf would take it for a duration or a name.
  static bool ReadsAsDelay(const DocumentNode& node);
  // A map of literals and {expr: …}.
  Template Parameters(const DocumentNode* node);
  // The `params` of an action or a guard, with its other keys than `known` as more of them.
  Template OwnParameters(const DocumentNode& map, absl::string_view what, const Keys& known);
  Template ValueTemplate(const DocumentNode& node);
  const Program* Expression(const DocumentNode* node);
  Source StatementsSource(const DocumentNode& node);
  const Program* Statements(const DocumentNode* node);
  Conditions Expressions(const DocumentNode* node);

  // From the keys `if`, `guard` and `cond`.
  Conditions GuardsOf(const DocumentNode& map, int state);
  Actions ActionList(const DocumentNode* node);
  // From the keys `actions` and `do`, in the order written.
  Actions ActionsOf(const DocumentNode& map);
  // From the keys `tags` and `accepting`.
  void ReadMarks(const DocumentNode& map, int state);
  // The `on` at the top of a tree's file.
  Reactions ReactionsOf(const DocumentNode* on);
  // What `name` holds, or if that is null, the stem of the task's `file`.
  std::string TaskName(const DocumentNode& map, const DocumentNode* name);
  // From the keys `file`, `input`, `params`, `timeout` and `output`. `label` tells this use of the
  // task from others in a migration.
  const Task* NamedTask(const DocumentNode& map, const std::string& name, int state,
                        std::string label = "");

  // That of the statechart being read, which gets its room at the first use; else null.
  const Chart::Postbox* UsePostbox();
  void set_postbox(Chart::Postbox* postbox) { postbox_ = postbox; }

 private:
  std::string CheckedName(absl::string_view name, const Location& location);
  void AddReactions(const DocumentNode& entry, Reactions& reactions);
  void WarnOfCode(const DocumentNode& name, absl::string_view advice);
  Condition NamedGuard(const DocumentNode& node, int state);

  MachineBuilder& builder_;
  absl::string_view path_;
  SourceSet& sources_;
  Chart::Postbox* postbox_ = nullptr;
  Keys vital_keys_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_READER_H_
