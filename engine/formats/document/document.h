// Reads YAML or JSON into one tree that knows where each part stood in the file.
#ifndef STATEHIVE_ENGINE_FORMATS_DOCUMENT_DOCUMENT_H_
#define STATEHIVE_ENGINE_FORMATS_DOCUMENT_DOCUMENT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "engine/value/value.h"

namespace statehive {

struct DocumentNode {
  enum class Kind { kScalar, kList, kMap };

  // Null when this is not a map or has no such key.
  const DocumentNode* Find(absl::string_view key) const;
  // A YAML `~`, `null` or nothing at all, or a JSON null.
  bool is_null() const;
  // Converts to a Value. An unquoted scalar becomes null, a boolean or a number where YAML 1.2 says
  // so. Fails past kMaxValueDepth or kMaxValueBytes.
  absl::StatusOr<Value> ToValue() const;

  Kind kind = Kind::kScalar;
  int line = 0;  // Lines and columns count from 1.
  int column = 0;
  std::string text;  // A scalar as written, so that `on`, `no` and `0` can be names.
  bool quoted = false;
  std::vector<DocumentNode> children;  // A list's items or a map's values, in order.
  // The key and its position, if this node is a value in a map.
  std::string key;
  int key_line = 0;
  int key_column = 0;

  // Set only on a part that was merged into another file's document: the file that it came from.
  absl::string_view origin;
};

// Errors read "PATH:LINE:COLUMN: cause".
absl::StatusOr<DocumentNode> ReadYaml(absl::string_view path, absl::string_view bytes);
absl::StatusOr<DocumentNode> ReadJson(absl::string_view path, absl::string_view bytes);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_DOCUMENT_DOCUMENT_H_
