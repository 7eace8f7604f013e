#include "server/access/token_file.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

constexpr size_t kMinTokenBytes = 16;
constexpr size_t kMaxTokenNameBytes = 64;
constexpr absl::string_view kSettings[] = {"name", "definitions", "ids", "rate", "instances"};

// Empty unless `word` is KEY=VALUE with one of kSettings.
absl::string_view SettingOf(absl::string_view word) {
  const absl::string_view key = word.substr(0, word.find('='));
  return key.size() < word.size() && std::ranges::count(kSettings, key) > 0 ? key : "";
}

absl::Status ReadTokenName(absl::string_view value, std::string& name) {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains("._-@", letter);
  };
  name = std::string(value);
  if (!name.empty() && name.size() <= kMaxTokenNameBytes && std::ranges::all_of(name, is_plain))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("takes 1 to ", kMaxTokenNameBytes, " letters, digits and . _ - @"));
}

absl::Status ReadTokenLimit(absl::string_view value, int64_t& limit) {
  if (absl::SimpleAtoi(value, &limit) && limit > 0) return absl::OkStatus();
  return absl::InvalidArgumentError("takes a whole number above 0; leave it out for no limit");
}

// Quotes and invisible characters would silently become part of a name.
bool IsBareText(absl::string_view text) {
  while (!text.empty()) {
    const char32_t letter = ConsumeCharacter(text).value_or(0);
    if (IsControlCharacter(letter) ||
        std::u32string_view(U"\"'\u00a0\u200b\ufeff").find(letter) != std::u32string_view::npos)
      return false;
  }
  return true;
}

// Sorts the items, so that their order does not make two scopes differ.
absl::Status ReadScopeList(absl::string_view value, bool are_ids, std::vector<std::string>& items) {
  items = absl::StrSplit(value, ',');
  for (const absl::string_view item : items) {
    if (item.empty() || !IsBareText(item)) {
      return absl::InvalidArgumentError(
          "takes a list in UTF-8, with commas and no spaces, quotes or invisible characters");
    }
    if (absl::StrContains(are_ids ? item : absl::StripSuffix(item, "*"), '*')) {
      return absl::InvalidArgumentError(are_ids ? "takes the beginnings of ids, with no *"
                                                : "takes a * only at the end of a name");
    }
  }
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return absl::OkStatus();
}

absl::Status ReadTokenSetting(absl::string_view key, absl::string_view value, TokenLine& token) {
  if (key == "name") return ReadTokenName(value, token.name);
  if (key == "rate") return ReadTokenLimit(value, token.max_rate);
  if (key == "instances") return ReadTokenLimit(value, token.scope.max_instances);
  const bool are_ids = key == "ids";
  return ReadScopeList(value, are_ids, are_ids ? token.scope.id_prefixes : token.scope.definitions);
}

// An error's message follows "line N".
absl::StatusOr<TokenLine> ReadTokenLine(const std::vector<absl::string_view>& words) {
  const auto* role = std::ranges::find(kRoleNames, words.size() == 1 ? "admin" : words[0]);
  const absl::string_view secret = words[words.size() == 1 ? 0 : 1];
  if (role == kRoleNames.end() || secret.size() < kMinTokenBytes || !SettingOf(secret).empty() ||
      !std::ranges::all_of(secret, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        absl::StrCat(" is not read, write or admin, then a token of at least ", kMinTokenBytes,
                     " ASCII characters"));
  }
  TokenLine token{std::string(secret), static_cast<Role>(role - kRoleNames.begin())};
  absl::flat_hash_set<absl::string_view> seen;
  for (size_t at = 2; at < words.size(); ++at) {
    const absl::string_view key = SettingOf(words[at]);
    if (key.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(": word ", at + 1,
                       " does not begin with name=, definitions=, ids=, rate= or instances="));
    }
    const absl::Status read = seen.insert(key).second
                                  ? ReadTokenSetting(key, words[at].substr(key.size() + 1), token)
                                  : absl::InvalidArgumentError("is given twice");
    if (!read.ok())
      return absl::InvalidArgumentError(absl::StrCat(": ", key, "= ", read.message()));
  }
  if (seen.contains("instances") && !seen.contains("ids") && !seen.contains("definitions")) {
    return absl::InvalidArgumentError(
        ": instances= counts those in the token's scope, so it needs ids= or definitions=");
  }
  return token;
}

}  // namespace

absl::StatusOr<std::vector<TokenLine>> ParseTokenFile(absl::string_view bytes) {
  if (absl::StrContains(bytes, '\0'))
    return absl::InvalidArgumentError("the file is not UTF-8 text; was it saved as UTF-16?");
  const std::string text =
      absl::StrReplaceAll(absl::StripPrefix(bytes, "\xef\xbb\xbf"), {{"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<TokenLine> tokens;
  absl::flat_hash_set<std::string> secrets;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    words.erase(std::ranges::find(words, '#', [](absl::string_view word) { return word.front(); }),
                words.end());
    if (words.empty()) continue;
    absl::StatusOr<TokenLine> token = ReadTokenLine(words);
    if (token.ok() && !secrets.insert(token->secret).second)
      token = absl::InvalidArgumentError(" repeats a token");
    if (!token.ok())
      return absl::InvalidArgumentError(absl::StrCat("line ", number, token.status().message()));
    tokens.push_back(*std::move(token));
  }
  if (tokens.empty()) return absl::InvalidArgumentError("the file holds no token");
  return tokens;
}

}  // namespace statehive
