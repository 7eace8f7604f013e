// Implements ReadJson, which document.h declares.
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/formats/document/document.h"
#include "engine/formats/document/document_builder.h"
#include "engine/value/json_events.h"

namespace statehive {
namespace {

class JsonDocumentHandler : public JsonHandler {
 public:
  JsonDocumentHandler(absl::string_view json, DocumentBuilder& builder)
      : lines_(json), builder_(builder) {}

  absl::Status Handle(const JsonEvent& event) override {
    using enum JsonEvent::Kind;
    if (event.kind == kEnd) return builder_.Add(builder_.Close());
    const auto [line, column] = lines_.At(event.offset);
    DocumentNode node{.line = line, .column = column};
    if (event.kind == kStartArray || event.kind == kStartObject) {
      node.kind = event.kind == kStartArray ? DocumentNode::Kind::kList : DocumentNode::Kind::kMap;
      return builder_.Open(std::move(node));
    }
    node.text = std::string(event.text);
    node.quoted = event.kind == kString;
    return builder_.Add(std::move(node));
  }

 private:
  LineCounter lines_;
  DocumentBuilder& builder_;
};

}  // namespace

absl::StatusOr<DocumentNode> ReadJson(absl::string_view path, absl::string_view bytes) {
  if (absl::Status status = CheckDocumentSize(path, bytes); !status.ok()) return status;
  if (absl::StartsWith(bytes, "\xff\xfe") || absl::StartsWith(bytes, "\xfe\xff")) {
    return DocumentError(path, 1, 1, "the file is in UTF-16; save JSON as UTF-8");
  }
  absl::ConsumePrefix(&bytes, "\xef\xbb\xbf");
  if (absl::StripAsciiWhitespace(bytes).empty()) return EmptyDocumentError(path);

  DocumentBuilder builder;
  JsonDocumentHandler handler(bytes, builder);
  if (const std::optional<JsonError> error = ReadJsonEvents(bytes, handler)) {
    const auto [line, column] = LineCounter(bytes).At(error->offset);
    absl::string_view advice = AdviceOnPastedText(bytes, line);
    if (error->offset < bytes.size() && absl::StrContains("/]}", bytes[error->offset])) {
      advice = "JSON has no comments, and no comma before a closing bracket";
    }
    return DocumentError(path, line, column,
                         absl::StrCat(error->status.message(), advice.empty() ? "" : "; ", advice));
  }
  return *std::move(builder.root());
}

}  // namespace statehive
