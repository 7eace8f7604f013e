// The part of a server that a token may reach: the instances with one of some definitions, and with
// one of some beginnings of an id. Wherever a scope is passed, null stands for the whole server.
//
// A scope does not change once made, so threads can share it.
#ifndef STATEHIVE_ENGINE_RECORDS_ACCESS_SCOPE_H_
#define STATEHIVE_ENGINE_RECORDS_ACCESS_SCOPE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "engine/value/bytes.h"

namespace statehive {

class Catalog;

// `pattern` is a name, or the beginning of names followed by `*`.
bool MatchesPattern(absl::string_view pattern, absl::string_view name);

struct AccessScope {
  bool operator==(const AccessScope&) const = default;

  bool HasId(absl::string_view id) const;
  bool HasDefinition(absl::string_view name) const;
  bool Has(absl::string_view definition, absl::string_view id) const {
    return HasId(id) && HasDefinition(definition);
  }
  // Whether it has every id, or every definition, that `other` has.
  bool HasIdsOf(const AccessScope& other) const;
  bool HasDefinitionsOf(const AccessScope& other) const;

  // These give PERMISSION_DENIED, in words that do not depend on what lies outside the scope.
  absl::Status CheckId(absl::string_view id) const;
  absl::Status CheckName(absl::string_view definition) const;
  // Also NOT_FOUND if there is no such definition. Its hint names only those of the scope.
  absl::Status CheckDefinition(absl::string_view name, const Catalog& catalog) const;
  // History is erased by id, whatever definitions that id has had, so the ids must be its own.
  absl::Status CheckPurge() const;

  std::vector<std::string> definitions;  // Patterns. Empty for all.
  std::vector<std::string> id_prefixes;  // Empty for all.
  int64_t max_instances = 0;             // 0 for no limit.
};
using ScopePtr = std::shared_ptr<const AccessScope>;

// Adds to an empty catalog the definitions of `whole` that are in the scope.
void CopyDefinitionsInScope(const AccessScope& scope, const Catalog& whole, Catalog& part);

void WriteScope(ByteWriter& out, const AccessScope* scope);
ScopePtr ReadScope(ByteReader& in);
std::string EncodeScope(const AccessScope* scope);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_ACCESS_SCOPE_H_
