#include "engine/formats/scxml/stand_ins.h"

#include <xxhash.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/formats/scxml/scxml_schema.h"

namespace statehive {
namespace {

constexpr size_t kMaxPlainKeyBytes = 80;

// Collapses white space, and names long code by its hash. Users' files and stored versions hold
// these keys, so this function must never change.
std::string StandInKey(absl::string_view code) {
  std::string key = absl::StrJoin(SplitWords(code), " ");
  if (key.size() <= kMaxPlainKeyBytes) return key;
  return absl::StrCat("code-", absl::Hex(XXH3_64bits(key.data(), key.size()), absl::kZeroPad16));
}

}  // namespace

void StandIns::Read(NativeReader& reader, const DocumentNode* code) {
  for (const DocumentNode& entry : reader.Entries(code)) {
    entries_[StandInKey(entry.key)] = {reader.StatementsSource(entry)};
  }
}

const Source* StandIns::Use(absl::string_view code) {
  if (entries_.empty()) return nullptr;
  const auto found = entries_.find(StandInKey(code));
  if (found == entries_.end()) return nullptr;
  found->second.used = true;
  return &found->second.source;
}

std::string StandIns::AllCode() const {
  std::string code;
  for (const auto& [key, entry] : entries_) absl::StrAppend(&code, "\n", entry.source.text);
  return code;
}

void StandIns::WarnOfUnused(Diagnostics& diagnostics) const {
  for (const auto& [key, entry] : entries_) {
    if (entry.used) continue;
    diagnostics.Warn(entry.source.location,
                     absl::StrCat("no chart has the code ", Quote(key), ", so this has no effect"));
  }
}

std::string StandIns::Advice(absl::string_view code) {
  return absl::StrCat("; to replace it, add to a --with file: code: {", Quote(StandInKey(code)),
                      ": JAVASCRIPT}");
}

}  // namespace statehive
