// Holds the variables and functions of one SCXML chart, and compiles the code that uses them.
// Scripts declare names too, so nothing compiles until the whole chart has been read. Code that
// does not compile gives a warning, and raises error.execution each time that it is reached.
//
// All code is read as the expression language. If the data model is not `ecmascript`, that gives a
// warning, and code that does not parse is refused unless it has a stand-in (see stand_ins.h).
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DATA_MODEL_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DATA_MODEL_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "engine/build/builder.h"
#include "engine/formats/scxml/scxml_library.h"
#include "engine/scxml/session.h"

namespace statehive {

class ScxmlDataModel final : private Scope {
 public:
  // `root` is the chart's <scxml>.
  ScxmlDataModel(const XmlElement& root, MachineBuilder& builder, Session& session,
                 ScxmlLibrary& library);

  // Declares the bindings of the --with files. Only the main chart gets their `context`.
  void ApplyBindings(bool is_child);
  bool IsBoundVariable(absl::string_view name) const { return bound_variables_.contains(name); }
  // Null when no action has that binding.
  const Function* BoundAction(absl::string_view name) const;
  // Null when no delay has that binding.
  const Program* BoundDelay(absl::string_view name);

  const VariableRef* DeclareVariable(absl::string_view name, const Location& location);
  void DeclareFunction(const std::string& name, const Source& function);

  const Program* Expression(const Source& source);
  // Like Expression, but also accepts a bound guard's name, or In() of an id without quotes.
  const Program* Test(const Source& source);
  // Like Test, for a transition: an error raises error.execution and counts as false.
  const Program* Condition(const Source& source);
  // Like Expression, for a <log>. In the null data model, which has no values, Qt logs the text.
  const Program* LogValue(const Source& source);
  const Program* Script(const Source& source);
  // Returns the expression that is bound in place of a `src` or an element's text, or null.
  const Program* StandInFor(const Source& source);
  // Warns that an element's text is read as a string, if another engine might evaluate it.
  void WarnOfTextValue(const Source& text);
  const Program* Keep(Program program) {
    return &builder_.parts().programs.emplace_back(std::move(program));
  }
  const Program* Constant(Value value) { return Keep(Program::Constant(std::move(value))); }
  const Assignee* LocationOf(const Source& source);

  // Compiles all the code. Call this in place of MachineBuilder::Finish.
  MachineParts Finish(const Location& file_start);

 private:
  enum class Origin : uint8_t { kChart, kBinding, kStandIn };
  struct Code {
    Source source;
    Origin origin = Origin::kChart;
    std::string advice;        // How to bind a stand-in, for a refusal.
    bool may_be_text = false;  // Whether it stands for itself if it does not compile.
  };

  std::optional<Variable> FindVariable(absl::string_view name) const override;
  std::vector<std::string> VariableNames() const override;
  absl::StatusOr<int> FindState(absl::string_view path) const override;
  absl::StatusOr<int> FindTag(absl::string_view name) const override;
  const Function* FindFunction(absl::string_view name) const override;
  const Value* FindConstant(absl::string_view name) const override;
  void NoteFlaw(Flaw flaw, int line, absl::string_view message) const override;

  void RefuseLanguage(const Location& location, absl::string_view cause) const;
  Source AsTest(Source source);
  // Returns what to compile for code of the chart: its stand-in, or the code in JavaScript's words.
  Code Translate(const Source& written);
  void Reserve(absl::string_view code);
  void NoteCode(const Code& code);
  Program* AddProgram(Code code, Program::Kind kind);
  void AddFunction(Code code, bool as_setter, Function& function);
  void AddNamedFunction(const std::string& name, Code function);
  // Tries the current expression again with JEXL's operators, if the chart names no data model:
  // before version 2, Apache Commons SCXML had the host program choose the language.
  bool CompileAsJexl(Program& program);
  // Makes the current expression a constant of its own text, if it may be one.
  bool ReadAsText(Program& program);
  // Reports that the current code does not compile, and returns a node that fails in its place.
  ExprPtr Faulty(int line, const absl::Status& error);

  const XmlElement& root_;
  MachineBuilder& builder_;
  Session& session_;
  ScxmlLibrary& library_;
  std::string language_;
  bool has_expressions_ = false;
  const Code* compiling_ = nullptr;
  absl::btree_set<std::string> bound_variables_;
  absl::btree_map<std::string, Function*> bound_guards_;
  absl::btree_map<std::string, Function*> bound_actions_;
  MachineParts* finished_ = nullptr;
  int faults_ = 0;
  std::vector<std::function<void()>> pending_;
  absl::btree_map<std::string, const VariableRef*> system_variables_;
  absl::btree_map<std::string, Function*> functions_;
  absl::btree_set<std::string> script_variables_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DATA_MODEL_H_
