// Builds a tree of DocumentNodes for the YAML and JSON readers, and enforces the limits on size and
// depth.
#ifndef STATEHIVE_ENGINE_FORMATS_DOCUMENT_DOCUMENT_BUILDER_H_
#define STATEHIVE_ENGINE_FORMATS_DOCUMENT_DOCUMENT_BUILDER_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "engine/formats/document/document.h"

namespace statehive {

inline constexpr size_t kMaxDocumentBytes = 4 << 20;
inline constexpr size_t kMaxDocumentDepth = 200;

// Returns INVALID_ARGUMENT with the message "PATH:LINE:COLUMN: cause".
absl::Status DocumentError(absl::string_view path, int line, int column, absl::string_view cause);
// Looks on `line` for pasted characters that break the syntax and are hard to see, such as curly
// quotes. Returns advice, or "".
absl::string_view AdviceOnPastedText(absl::string_view bytes, int line);
// Both refuse a file that is empty or too large. CheckDocumentSize adds the path to the message.
absl::Status CheckFileSize(absl::string_view bytes);
absl::Status CheckDocumentSize(absl::string_view path, absl::string_view bytes);
absl::Status EmptyDocumentError(absl::string_view path);

// Errors have no position; the caller knows it, and adds it.
class DocumentBuilder {
 public:
  // Starts a list or map. Add puts nodes into it until Close.
  absl::Status Open(DocumentNode container);
  // Returns the innermost open container, which the caller then passes to Add.
  DocumentNode Close();
  // In a map, keys and values alternate.
  absl::Status Add(DocumentNode node);
  // Fails if adding a node with `height` levels of containers would pass the depth limit.
  absl::Status CheckRoomFor(size_t height) const;

  std::optional<DocumentNode>& root() { return root_; }

 private:
  struct OpenContainer {
    DocumentNode node;
    std::optional<DocumentNode> key;  // Waiting for its value.
    absl::flat_hash_map<std::string, int> line_of_key;
  };

  std::vector<OpenContainer> open_;
  std::optional<DocumentNode> root_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_DOCUMENT_DOCUMENT_BUILDER_H_
