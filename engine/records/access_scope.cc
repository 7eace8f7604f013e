#include "engine/records/access_scope.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/records/catalog.h"

namespace statehive {

bool MatchesPattern(absl::string_view pattern, absl::string_view name) {
  return absl::ConsumeSuffix(&pattern, "*") ? absl::StartsWith(name, pattern) : name == pattern;
}

bool AccessScope::HasId(absl::string_view id) const {
  return id_prefixes.empty() || std::ranges::any_of(id_prefixes, [&](const std::string& prefix) {
           return absl::StartsWith(id, prefix);
         });
}

bool AccessScope::HasDefinition(absl::string_view name) const {
  return definitions.empty() || std::ranges::any_of(definitions, [&](const std::string& pattern) {
           return MatchesPattern(pattern, name);
         });
}

bool AccessScope::HasIdsOf(const AccessScope& other) const {
  if (other.id_prefixes.empty()) return HasId("");
  return std::ranges::all_of(other.id_prefixes,
                             [&](const std::string& prefix) { return HasId(prefix); });
}

// A pattern's `*` is taken as a letter here, which only the `*` of a shorter pattern matches.
bool AccessScope::HasDefinitionsOf(const AccessScope& other) const {
  if (other.definitions.empty()) return HasDefinition("*");
  return std::ranges::all_of(other.definitions,
                             [&](const std::string& pattern) { return HasDefinition(pattern); });
}

absl::Status AccessScope::CheckId(absl::string_view id) const {
  if (HasId(id)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the id ", Quote(id), " is outside this token's scope, whose ids begin with: ",
                   JoinNamesBriefly(id_prefixes, /*quoted=*/true)));
}

absl::Status AccessScope::CheckName(absl::string_view definition) const {
  if (HasDefinition(definition)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("the definition ", Quote(definition),
                                                  " is outside this token's scope, which has: ",
                                                  JoinNamesBriefly(definitions, /*quoted=*/true)));
}

absl::Status AccessScope::CheckDefinition(absl::string_view name, const Catalog& catalog) const {
  if (absl::Status allowed = CheckName(name); !allowed.ok()) return allowed;
  if (!name.empty() && !catalog.List(name).empty()) return absl::OkStatus();
  Catalog visible;
  CopyDefinitionsInScope(*this, catalog, visible);
  return visible.Find(name, 0).status();
}

absl::Status AccessScope::CheckPurge() const {
  if (!id_prefixes.empty()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "a purge erases all that an id has ever been, so a token with a scope needs `ids` for it");
}

void CopyDefinitionsInScope(const AccessScope& scope, const Catalog& whole, Catalog& part) {
  for (const DefinitionPtr& definition : whole.List()) {
    if (scope.HasDefinition(definition->name))
      part.Publish({definition}, {whole.RolloutOf(definition->name)});
  }
}

void WriteScope(ByteWriter& out, const AccessScope* scope) {
  out.Byte(scope != nullptr ? 1 : 0);
  if (scope == nullptr) return;
  for (const auto* texts : {&scope->definitions, &scope->id_prefixes}) {
    out.Varint(texts->size());
    for (const std::string& text : *texts) out.Text(text);
  }
  out.Varint(scope->max_instances);
}

ScopePtr ReadScope(ByteReader& in) {
  if (in.Byte() == 0) return nullptr;
  auto scope = std::make_shared<AccessScope>();
  for (auto* texts : {&scope->definitions, &scope->id_prefixes}) {
    texts->resize(in.Count());
    for (std::string& text : *texts) text = std::string(in.Text());
  }
  scope->max_instances = static_cast<int64_t>(in.Varint());
  return scope;
}

std::string EncodeScope(const AccessScope* scope) {
  ByteWriter out;
  WriteScope(out, scope);
  return out.ToString();
}

}  // namespace statehive
