// The locals that are in scope at a point of a program being compiled.
#ifndef STATEHIVE_ENGINE_EXPR_COMPILE_LOCALS_H_
#define STATEHIVE_ENGINE_EXPR_COMPILE_LOCALS_H_

#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/strings/string_view.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

struct Function;

class Locals {
 public:
  struct Local {
    int slot = 0;
    Syntax::Kind declared_by = Syntax::Kind::kVar;
    const Function* function = nullptr;  // Set if the name is a function's.
  };

  // A `var` belongs to the nearest function, and a `let` or `const` to the nearest block.
  void Enter(bool is_function) { scopes_.push_back({is_function}); }
  void Leave() { scopes_.pop_back(); }
  // Null if the name is taken. Only a `var` may be declared again, and it keeps its slot.
  const Local* Declare(absl::string_view name, Syntax::Kind declared_by,
                       const Function* function = nullptr);
  const Local* Find(absl::string_view name) const;

  std::vector<std::string> Names() const;
  int open_blocks() const { return static_cast<int>(scopes_.size()); }
  // Slots are never reused.
  int slot_count() const { return slot_count_; }

 private:
  struct Block {
    bool is_function = false;
    absl::btree_map<std::string, Local> locals;
  };

  std::vector<Block> scopes_;
  int slot_count_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_COMPILE_LOCALS_H_
