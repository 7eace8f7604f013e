#include "engine/verify/model/code_facts.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/analysis/flaws.h"
#include "engine/expr/syntax/parser.h"

namespace statehive::verify {
namespace {

using SyntaxKind = Syntax::Kind;

// Such as `event.data.floor`. Empty for anything but names with dots between.
std::string DottedPath(const Syntax& syntax) {
  if (syntax.kind == SyntaxKind::kName) return std::string(syntax.value.string());
  if (syntax.kind != SyntaxKind::kMember) return "";
  const std::string object = DottedPath(syntax.children[0]);
  const Syntax& key = syntax.children[1];
  if (object.empty() || key.kind != SyntaxKind::kLiteral || !key.value.is_string()) return "";
  return absl::StrCat(object, ".", key.value.string());
}

std::string CalleeOf(const Syntax& syntax) {
  return syntax.kind == SyntaxKind::kCall ? DottedPath(syntax.children[0]) : "";
}
bool IsRandomCall(const Syntax& syntax) {
  return CalleeOf(syntax) == "random" || CalleeOf(syntax) == "Math.random";
}
bool IsWrite(const Syntax& syntax) {
  return syntax.kind == SyntaxKind::kAssign || syntax.kind == SyntaxKind::kPrefixStep ||
         syntax.kind == SyntaxKind::kPostfixStep || syntax.kind == SyntaxKind::kDelete;
}

bool ChangesNothing(const Syntax& syntax) {
  static constexpr absl::string_view kPure[] = {
      "now",    "random", "In",    "hasTag", "stacks",  "localTime", "String",     "Number",
      "concat", "slice",  "join",  "min",    "max",     "abs",       "floor",      "ceil",
      "round",  "sqrt",   "parse", "keys",   "toFixed", "stringify", "toISOString"};
  const std::string callee = CalleeOf(syntax);
  const bool may_act = syntax.kind == SyntaxKind::kCall &&
                       std::ranges::count(kPure, callee.substr(callee.rfind('.') + 1)) == 0;
  return !IsWrite(syntax) && !may_act && std::ranges::all_of(syntax.children, ChangesNothing);
}

// The number in `random() OP number` or `number OP random()`, or else NaN.
double NumberBesideRandom(const Syntax& syntax) {
  for (size_t side = 0; syntax.kind == SyntaxKind::kBinary && side < 2; ++side) {
    const Syntax& other = syntax.children[1 - side];
    if (IsRandomCall(syntax.children[side]) && other.kind == SyntaxKind::kLiteral &&
        other.value.is_number()) {
      return other.value.number();
    }
  }
  return std::nan("");
}

bool HasWord(absl::string_view text, absl::string_view word) {
  const auto is_letter = [&](size_t at) {
    return at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_');
  };
  for (size_t at = text.find(word); at != absl::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) return true;
  }
  return false;
}

class CodeScanner {
 public:
  CodeScanner(const Machine& machine, absl::Span<const int> ignored, CodeFacts& facts,
              std::set<double>& cuts)
      : machine_(machine), ignored_(ignored), facts_(facts), cuts_(cuts) {}

  void Scan() {
    for (const Program& program : machine_.parts().programs) Scan(program);
    cli::ForEachOutline(machine_, [&](const Outline& outline) {
      // SCXML has functions, which are not among the programs.
      if (outline.is_scxml) {
        facts_.whole_data = facts_.clock = facts_.dt = facts_.raw_random = true;
        facts_.ignored_but_read.insert(ignored_.begin(), ignored_.end());
      }
      for (const Outline::State& state : outline.states) {
        for (const std::string& port : state.ports) ScanPort(port);
      }
    });
    for (const auto& [packed, child] : machine_.parts().packed_children)
      CodeScanner(*child, {}, facts_, cuts_).Scan();
  }

 private:
  const std::string& NameOf(int slot) const { return machine_.layout().variables[slot]; }

  void Scan(const Program& program) {
    program_ = &program;
    for (const int slot : ignored_) {
      const auto is_alias = [&](const auto& use) {
        return use.second == slot && use.first != NameOf(slot);
      };
      if (program.source() == NameOf(slot) ||
          std::ranges::any_of(program.uses().variables, is_alias)) {
        facts_.ignored_but_read.insert(slot);
      }
    }
    for (const auto parse : {ParseStatements, ParseExpression}) {
      SourceError error;
      const Syntax syntax = parse(program.source(), error);
      if (!error.found()) return Walk(syntax, /*is_statement=*/true);
    }
    ScanText(program.source());
  }

  // For text in another syntax, any mention counts.
  void ScanText(absl::string_view text) {
    for (const int slot : ignored_) {
      if (HasWord(text, NameOf(slot))) facts_.ignored_but_read.insert(slot);
    }
    facts_.whole_data |= HasWord(text, "event");
    facts_.clock |= HasWord(text, "now") || HasWord(text, "Date") || HasWord(text, "localTime");
    facts_.dt |= HasWord(text, "dt");
    facts_.raw_random |= HasWord(text, "random");
  }

  // A node may read a variable that a port names, with no program.
  void ScanPort(absl::string_view port) {
    for (const int slot : ignored_) {
      const auto is_the_port = [&](const Program& program) {
        return HasWord(program.source(), NameOf(slot)) &&
               absl::EndsWith(port, absl::StripAsciiWhitespace(program.source()));
      };
      if (HasWord(port, NameOf(slot)) &&
          std::ranges::none_of(machine_.parts().programs, is_the_port)) {
        facts_.ignored_but_read.insert(slot);
      }
    }
  }

  // Whether `place` is a variable that is left out, or a part of one.
  bool IsIgnored(const Syntax& place) const {
    if (place.kind == SyntaxKind::kMember)
      return IsIgnored(place.children[0]) && ChangesNothing(place.children[1]);
    if (place.kind != SyntaxKind::kName) return false;
    const auto use = program_->uses().variables.find(std::string(place.value.string()));
    return use != program_->uses().variables.end() && std::ranges::count(ignored_, use->second) > 0;
  }

  bool DoesNotMatter(const Syntax& statement) const {
    if (!IsWrite(statement) && statement.kind != SyntaxKind::kCall) return false;
    const std::string callee = CalleeOf(statement);
    return (callee == "emit" || callee == "console.log" || IsIgnored(statement.children[0])) &&
           std::all_of(statement.children.begin() + 1, statement.children.end(), ChangesNothing);
  }

  // Notes the values of random() at which the result changes, if that is all that it is used for.
  bool NoteCuts(const Syntax& syntax) {
    constexpr double kMostSides = 1000;
    if (syntax.op >= Operator::kLess && syntax.op <= Operator::kGreaterOrEqual) {
      const double cut = NumberBesideRandom(syntax);
      if (cut >= 0 && cut < 1) cuts_.insert(cut);
      return !std::isnan(cut);
    }
    if (CalleeOf(syntax) != "Math.floor" || syntax.children.size() != 2 ||
        syntax.children[1].op != Operator::kMultiply) {
      return false;
    }
    const double sides = NumberBesideRandom(syntax.children[1]);
    if (std::isnan(sides) || sides <= 0 || sides > kMostSides) return false;
    for (int side = 1; side < sides; ++side) cuts_.insert(side / sides);
    return true;
  }

  void NotePath(const std::string& path) {
    const std::string first = path.substr(0, path.find('.'));
    for (const int slot : ignored_) {
      if (first == NameOf(slot)) facts_.ignored_but_read.insert(slot);
    }
    if (absl::string_view rest = path; absl::ConsumePrefix(&rest, "event.data."))
      facts_.fields.emplace(rest.substr(0, rest.find('.')));
    facts_.whole_data |= path == "event" || path == "event.data";
    facts_.clock |= first == "now" || first == "Date" || first == "localTime";
    facts_.dt |= first == "dt";
    facts_.raw_random |= path == "random" || path == "Math.random";
  }

  void Walk(const Syntax& syntax, bool is_statement) {
    if ((is_statement && DoesNotMatter(syntax)) || NoteCuts(syntax)) return;
    if (const std::string path = DottedPath(syntax); !path.empty()) return NotePath(path);
    // A method, as in event.data.hasOwnProperty(), is no field.
    const std::string callee = CalleeOf(syntax);
    facts_.whole_data |= callee.substr(0, callee.rfind('.')) == "event.data";
    for (size_t at = 0; at < syntax.children.size(); ++at) {
      Walk(syntax.children[at],
           syntax.kind == SyntaxKind::kBlock ||
               (is_statement && syntax.kind == SyntaxKind::kConditional && at > 0));
    }
  }

  const Machine& machine_;
  const absl::Span<const int> ignored_;
  CodeFacts& facts_;
  std::set<double>& cuts_;
  const Program* program_ = nullptr;
};

}  // namespace

CodeFacts FindCodeFacts(const Machine& machine, absl::Span<const int> ignored) {
  CodeFacts facts;
  std::set<double> cuts{1};
  CodeScanner(machine, ignored, facts, cuts).Scan();
  if (facts.raw_random) cuts.insert({0, 0.5, 0.999});
  double below = 0;
  for (const double cut : cuts) facts.fractions.push_back((std::exchange(below, cut) + cut) / 2);
  return facts;
}

}  // namespace statehive::verify
