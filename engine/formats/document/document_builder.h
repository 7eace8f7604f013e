// What the YAML and JSON readers share: it puts nodes together into a tree, within the limits.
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

// "PATH:LINE:COLUMN: cause".
absl::Status DocumentError(absl::string_view path, int line, int column, absl::string_view cause);
// For a syntax error on this line: advice on what is often pasted in and is hard to see, or "".
absl::string_view AdviceOnPastedText(absl::string_view bytes, int line);
// Refuses a file that is empty or too large. The second also says where.
absl::Status CheckFileSize(absl::string_view bytes);
absl::Status CheckDocumentSize(absl::string_view path, absl::string_view bytes);
absl::Status EmptyDocumentError(absl::string_view path);

// Its errors give the cause alone, since the reader knows the place.
class DocumentBuilder {
 public:
  // Starts a list or map, which takes what is added until it is closed.
  absl::Status Open(DocumentNode container);
  // Gives back the innermost open container, to be added in its turn.
  DocumentNode Close();
  // In a map, keys and values alternate.
  absl::Status Add(DocumentNode node);
  // Refuses a node that is `height` containers deep if it would not fit here.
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
