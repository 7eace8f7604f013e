// Reads the constructs that all native files share: names, values, guards, actions and tasks. On
// bad input, a method reports an error and returns a harmless placeholder, so that one load finds
// many errors.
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
  Location At(const DocumentNode& node) const { return {PathOf(node), node.line, node.column}; }
  Location AtKey(const DocumentNode& node) const {
    return {PathOf(node), node.key_line, node.key_column};
  }
  void Error(const DocumentNode& node, absl::string_view message);
  void Warn(const DocumentNode& node, absl::string_view message);

  // Returns whether `node` is a map or null, and reports each key other than `keys`, `meta` and
  // `description`.
  bool CheckMap(const DocumentNode& node, absl::string_view what, const Keys& keys);
  // From now on, an unknown key is only a warning, unless it looks like a misspelling of one in
  // `vital`.
  void TolerateUnknownKeys(Keys vital) { vital_keys_ = std::move(vital); }
  bool tolerates_unknown_keys() const { return !vital_keys_.empty(); }
  // Like map.Find, for a key that the releases of store format 1 did not have. They ignored it in
  // JSON, so a version that they stored is read again without it if it does not load.
  const DocumentNode* FindNewKey(const DocumentNode& map, absl::string_view key) const;

  // These accept null, which means that the key is absent.
  absl::Span<const DocumentNode> Entries(const DocumentNode* map);
  static absl::Span<const DocumentNode> Items(const DocumentNode* one_or_list);
  bool Flag(const DocumentNode* node);
  // Returns the index in `words` of the node's text, or 0 if it is absent or not listed.
  int Choice(const DocumentNode* node, const Keys& words);

  std::string Name(const DocumentNode& node);
  std::string KeyName(const DocumentNode& entry);
  Source SourceOf(const DocumentNode& node);
  Value Literal(const DocumentNode& node);
  Micros Duration(const DocumentNode& node);
  Delay DelayOf(const DocumentNode& node);
  // Whether `node` is a duration, a delay's name or an {expr: …}.
  static bool ReadsAsDelay(const DocumentNode& node);
  // Reads a map whose values are literals or {expr: …}.
  Template Parameters(const DocumentNode* node);
  // Reads the `params` of an action or a guard. Keys of `map` that are not in `known` count as
  // params too.
  Template OwnParameters(const DocumentNode& map, absl::string_view what, const Keys& known);
  Template ValueTemplate(const DocumentNode& node);
  const Program* Expression(const DocumentNode* node);
  Source StatementsSource(const DocumentNode& node);
  const Program* Statements(const DocumentNode* node);
  Conditions Expressions(const DocumentNode* node);

  // Reads the keys `if`, `guard` and `cond`.
  Conditions GuardsOf(const DocumentNode& map, int state);
  Actions ActionList(const DocumentNode* node);
  // Reads the keys `actions` and `do`, in the order written.
  Actions ActionsOf(const DocumentNode& map);
  // Reads the keys `tags` and `accepting`.
  void ReadMarks(const DocumentNode& map, int state);
  // Reads the `on` and the `at` at the top of a tree's file.
  Reactions ReactionsOf(const DocumentNode& root);
  // Returns the text of `name`, or if `name` is null, the stem of the task's `file`.
  std::string TaskName(const DocumentNode& map, const DocumentNode* name);
  // `more`, and the keys that NamedTask reads.
  static Keys TaskKeysWith(Keys more);
  // A migration uses `label` to
  // tell this use of the task from others.
  const Task* NamedTask(const DocumentNode& map, const std::string& name, int state,
                        std::string label = "");

  // The statechart that is being read. Null in other kinds of machine.
  Chart* chart() const { return chart_; }
  void set_chart(Chart* chart) { chart_ = chart; }

 private:
  std::string CheckedName(absl::string_view name, const Location& location);
  absl::string_view PathOf(const DocumentNode& node) const {
    return node.origin.empty() ? path_ : node.origin;
  }
  void AddReactions(const std::string& pattern, const DocumentNode& entry, Reactions& reactions);
  void WarnOfCode(const DocumentNode& name, absl::string_view advice);
  Condition NamedGuard(const DocumentNode& node, int state);

  MachineBuilder& builder_;
  absl::string_view path_;
  SourceSet& sources_;
  Chart* chart_ = nullptr;
  Keys vital_keys_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_READER_H_
