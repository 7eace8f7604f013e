// Rewrites destructuring patterns and default values as plain declarations or assignments, so that
// the compiler never sees a pattern.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_DESTRUCTURING_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_DESTRUCTURING_H_

#include "engine/expr/syntax/syntax.h"
#include "engine/expr/syntax/syntax_builder.h"

namespace statehive {

// Appends to `block` the declaration of a new local that holds `value`, and gives the local's name.
Syntax HoldInTemporary(SyntaxBuilder& tree, Syntax value, Syntax& block);

// Appends to `block` the statements that give `value` to `target`, which is a name, a member, a
// pattern, or one of these with a default. `kind` is kAssign or a kind of declaration.
void BindTarget(SyntaxBuilder& tree, Syntax::Kind kind, Syntax target, Syntax value, Syntax& block);

// Replaces each pattern among the parameters of `function` with a plain name. Gives `body` with
// the statements that unpack those parameters in front.
Syntax BindParameters(SyntaxBuilder& tree, Syntax& function, Syntax body);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_DESTRUCTURING_H_
