#include "engine/formats/document/document_builder.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/base/text.h"

namespace statehive {

absl::Status DocumentError(absl::string_view path, int line, int column, absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat(path, ":", line, ":", column, ": ", cause));
}

absl::string_view AdviceOnPastedText(absl::string_view bytes, int line) {
  for (const absl::string_view text : absl::StrSplit(bytes, '\n')) {
    if (--line > 0) continue;
    if (absl::StartsWith(text, "```")) return "remove Markdown's ``` lines";
    if (absl::StrContains(text, "\u00a0"))
      return "this line has a no-break space; type a plain one";
    if (absl::StrContains(text, "“") || absl::StrContains(text, "”")) {
      return "this line has curly quotes; type straight ones";
    }
    break;
  }
  return "";
}

absl::Status CheckFileSize(absl::string_view bytes) {
  if (bytes.empty()) return absl::InvalidArgumentError("the file is empty");
  if (bytes.size() <= kMaxDocumentBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the file is larger than the limit of ", kMaxDocumentBytes >> 20, " MB"));
}

absl::Status CheckDocumentSize(absl::string_view path, absl::string_view bytes) {
  const absl::Status size = CheckFileSize(bytes);
  return size.ok() ? size : DocumentError(path, 1, 1, size.message());
}

absl::Status EmptyDocumentError(absl::string_view path) {
  return DocumentError(path, 1, 1, "the file is empty");
}

absl::Status DocumentBuilder::CheckRoomFor(size_t height) const {
  if (open_.size() + height <= kMaxDocumentDepth) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("this is nested deeper than the limit of ", kMaxDocumentDepth, " levels"));
}

absl::Status DocumentBuilder::Open(DocumentNode container) {
  absl::Status status = CheckRoomFor(1);
  if (status.ok()) open_.push_back({.node = std::move(container)});
  return status;
}

DocumentNode DocumentBuilder::Close() {
  DocumentNode container = std::move(open_.back().node);
  open_.pop_back();
  return container;
}

absl::Status DocumentBuilder::Add(DocumentNode node) {
  if (open_.empty()) {
    root_ = std::move(node);
    return absl::OkStatus();
  }
  OpenContainer& parent = open_.back();
  if (parent.node.kind == DocumentNode::Kind::kMap && !parent.key) {
    if (node.kind != DocumentNode::Kind::kScalar) {
      return absl::InvalidArgumentError(
          "a key must be text, not a list or map; if this is text, put it in quotes");
    }
    const auto [first, is_new] = parent.line_of_key.try_emplace(node.text, node.line);
    if (!is_new) {
      return absl::InvalidArgumentError(absl::StrCat("duplicate key ", Quote(node.text),
                                                     ", first given on line ", first->second,
                                                     "; remove or rename one"));
    }
    parent.key = std::move(node);
    return absl::OkStatus();
  }
  if (parent.key) {
    node.key = std::move(parent.key->text);
    node.key_line = parent.key->line;
    node.key_column = parent.key->column;
    parent.key.reset();
  }
  parent.node.children.push_back(std::move(node));
  return absl::OkStatus();
}

}  // namespace statehive
