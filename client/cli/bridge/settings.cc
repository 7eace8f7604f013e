#include "client/cli/bridge/settings.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "engine/base/duration.h"
#include "engine/base/text.h"
#include "os/files.h"

namespace statehive::cli {

Setting Setting::operator[](absl::string_view key) const {
  Setting member = *this;
  member.key_ = std::string(key);
  member.node_ = node_ == nullptr ? nullptr : node_->Find(key);
  if (member.node_ != nullptr) member.place_ = member.node_;
  return member;
}

std::vector<Setting> Setting::Children() const {
  if (node_ == nullptr) return {};
  if (node_->kind == DocumentNode::Kind::kScalar) return {*this};
  std::vector<Setting> children(node_->children.size(), *this);
  for (size_t index = 0; index < children.size(); ++index)
    children[index].node_ = children[index].place_ = &node_->children[index];
  return children;
}

void Setting::Allow(std::initializer_list<absl::string_view> keys) const {
  if (node_ == nullptr) return;
  const std::string choices = absl::StrJoin(keys, ", ");
  if (node_->kind != DocumentNode::Kind::kMap)
    return Fail("expected a map, with keys from: " + choices);
  for (const DocumentNode& entry : node_->children) {
    if (std::ranges::count(keys, entry.key) > 0) continue;
    const std::string hint =
        DidYouMean(entry.key, std::vector<std::string>(keys.begin(), keys.end()));
    diagnostics_->Error({path_, entry.key_line, entry.key_column},
                        absl::StrCat("unknown key ", Quote(entry.key),
                                     hint.empty() ? "; the keys here are: " + choices : hint));
  }
}

const Setting& Setting::Required() const {
  if (node_ == nullptr) Fail(absl::StrCat("this needs the key ", Quote(key_)));
  return *this;
}

void Setting::Fail(absl::string_view cause) const {
  diagnostics_->Error({path_, place_->line, place_->column}, cause);
}

std::string Setting::Text(absl::string_view otherwise) const {
  if (node_ == nullptr) return std::string(otherwise);
  if (node_->kind != DocumentNode::Kind::kScalar || node_->is_null() || node_->text.empty())
    Fail("expected text");
  return node_->text;
}

bool Setting::Switch() const {
  const std::string text = Text("false");
  if (text != "true" && text != "false") Fail("expected true or false");
  return text == "true";
}

int Setting::Count(int otherwise, int most) const {
  int count = 0;
  if (node_ == nullptr) return otherwise;
  if (absl::SimpleAtoi(node_->text, &count) && count >= 1 && count <= most) return count;
  Fail(absl::StrCat("expected a number from 1 to ", most));
  return otherwise;
}

absl::Duration Setting::Duration(absl::Duration otherwise) const {
  if (node_ == nullptr) return otherwise;
  const absl::StatusOr<Micros> duration = ParseDuration(node_->text);
  if (duration.ok() && *duration >= kMillisecond) return absl::Microseconds(*duration);
  Fail("expected a duration, such as 30s");
  return otherwise;
}

std::string Setting::Path() const {
  if (node_ == nullptr) return "";
  const std::string path = std::filesystem::path(std::string(path_)).parent_path() / Text();
  if (const auto content = ReadFile(path, /*max_megabytes=*/1); !content.ok())
    Fail(content.status().message());
  return path;
}

std::string Setting::Secret() const {
  if (node_ == nullptr) return "";
  const Setting variable = (*this)["env"];
  const Setting file = (*this)["file"];
  if (node_->children.size() != 1 || (!variable && !file)) {
    Fail("keep a secret out of this file: write {env: NAME} or {file: PATH}");
    return "";
  }
  const std::string stored =
      variable ? std::string(absl::NullSafeStringView(std::getenv(variable.Text().c_str())))
               : ReadFile(file.Path(), /*max_megabytes=*/1).value_or("");
  const std::string secret(absl::StripAsciiWhitespace(absl::StripPrefix(stored, "\xef\xbb\xbf")));
  if (secret.empty() || std::ranges::any_of(secret, absl::ascii_iscntrl)) {
    Fail(absl::StrCat(Quote(variable ? variable.Text() : file.Text()),
                      " must be set, and hold one line of text"));
  }
  return secret;
}

}  // namespace statehive::cli
