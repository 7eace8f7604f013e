// The variables of a definition, and which of them each expression can see. The outermost scope
// holds the public variables. Each use of a subtree opens a scope for its parameters.
#ifndef STATEHIVE_ENGINE_BUILD_NAME_SCOPES_H_
#define STATEHIVE_ENGINE_BUILD_NAME_SCOPES_H_

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "engine/expr/compile/program.h"
#include "engine/step/machine.h"

namespace statehive {

class NameScopes {
 public:
  struct Declaration {
    std::string name;
    Value initial;
    bool transient = false;
    bool derived = false;  // An evaluator computes it, and nothing else may write it.
    bool is_input = false;
    bool hidden = false;
    VariableRef* ref = nullptr;
  };

  // What an expression in one scope sees. Use it only after AssignSlots.
  class View final : public Scope {
   public:
    // In a binding's code, the name `params` evaluates `params`.
    View(const NameScopes& names, int scope, std::shared_ptr<const Template> params = nullptr)
        : names_(names), scope_(scope), params_(std::move(params)) {}
    std::optional<Variable> FindVariable(absl::string_view name) const override;
    std::vector<std::string> VariableNames() const override;
    absl::StatusOr<int> FindState(absl::string_view path) const override;
    absl::StatusOr<int> FindTag(absl::string_view name) const override;
    const Value* FindConstant(absl::string_view name) const override;
    ExprPtr MakeParams() const override;

   private:
    const NameScopes& names_;
    int scope_;
    std::shared_ptr<const Template> params_;
  };

  explicit NameScopes(MachineParts& parts) : parts_(parts) {}

  // DeclarePublic gives the public variable `name`, and declares it if need be. While a file is
  // being embedded, both work on that file's own variables instead, which clients cannot see.
  Declaration& DeclarePublic(absl::string_view name);
  Declaration* FindPublic(absl::string_view name);
  // Like DeclarePublic, but gives the instance's variable even while a file is being embedded.
  Declaration& DeclareOutermost(absl::string_view name);
  // The constant is visible in the open file and in the files that it embeds.
  void DeclareConstant(absl::string_view name, Value value);
  const Value* FindConstant(absl::string_view name) const { return ConstantIn(current_, name); }
  // A variable that clients never see. `key` identifies it across versions; `local_name`, if not
  // empty, is what expressions in the open scope call it.
  const VariableRef* DeclareHidden(absl::string_view key, absl::string_view local_name,
                                   Value initial = {});
  // Gives a variable another name, for expressions in the open scope.
  void Alias(absl::string_view local_name, const VariableRef* variable);
  // What the name means in the open scope, or null.
  const Declaration* Find(absl::string_view name) const { return FindIn(current_, name); }
  // The variables that DeclarePublic has made for the open file, by name.
  const absl::btree_map<std::string, Declaration*>& FileVariables() const {
    return levels_[levels_[current_].file].variables;
  }
  const std::deque<Declaration>& declarations() const { return declarations_; }

  // Opens a scope, in which state paths are looked up below `base_state` first.
  void Open(int base_state);
  // Opens the scope of an embedded file. The keys of its variables start with `key`.
  void OpenFile(int base_state, absl::string_view key);
  void Close();
  int current() const { return current_; }

  // Writes the variables into the layout.
  void AssignSlots();

 private:
  struct Level {
    int base_state = kRoot;
    int enclosing = 0;
    int file = 0;  // The outermost scope of the file that this scope is in.
    std::string key;
    absl::btree_map<std::string, Declaration*> variables;
    absl::btree_map<std::string, Value> constants;
  };

  const Declaration* FindIn(int scope, absl::string_view name) const;
  const Value* ConstantIn(int scope, absl::string_view name) const;

  MachineParts& parts_;
  std::deque<Declaration> declarations_;
  std::vector<Level> levels_{1};
  int current_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BUILD_NAME_SCOPES_H_
