// Implements ReadYaml, which document.h declares.
#include <yaml.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/document/document.h"
#include "engine/formats/document/document_builder.h"

namespace statehive {
namespace {

// Limits the total memory of the copies that anchors and aliases make.
constexpr size_t kMaxAliasBytes = 32 << 20;

std::string YamlText(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

struct NodeExtent {
  size_t bytes = 0;
  size_t height = 0;
};

NodeExtent MeasureNode(const DocumentNode& node) {
  NodeExtent extent{.bytes = sizeof node + node.text.size() + node.key.size()};
  for (const DocumentNode& child : node.children) {
    const NodeExtent of_child = MeasureNode(child);
    extent.bytes += of_child.bytes;
    extent.height = std::max(extent.height, of_child.height);
  }
  if (node.kind != DocumentNode::Kind::kScalar) ++extent.height;
  return extent;
}

// Replaces the key `<<` with the entries of the maps under it. The map's own keys win, then earlier
// maps.
absl::Status ApplyMergeKey(DocumentNode& map) {
  const DocumentNode* merge_key = map.Find("<<");
  if (merge_key == nullptr) return absl::OkStatus();
  const auto position = map.children.begin() + (merge_key - map.children.data());
  absl::flat_hash_set<std::string> keys;
  for (const DocumentNode& child : map.children) keys.insert(child.key);

  std::vector<DocumentNode> merged;
  const bool several = position->kind == DocumentNode::Kind::kList;
  for (DocumentNode& source :
       several ? absl::MakeSpan(position->children) : absl::MakeSpan(&*position, 1)) {
    if (source.kind != DocumentNode::Kind::kMap) {
      return absl::InvalidArgumentError(
          "\"<<\" takes a map or a list of maps, as in <<: *defaults");
    }
    for (DocumentNode& entry : source.children) {
      if (keys.insert(entry.key).second) merged.push_back(std::move(entry));
    }
  }
  map.children.insert(map.children.erase(position), std::make_move_iterator(merged.begin()),
                      std::make_move_iterator(merged.end()));
  return absl::OkStatus();
}

class YamlReader {
 public:
  YamlReader(absl::string_view path, absl::string_view bytes) : path_(path), bytes_(bytes) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(bytes.data()),
                                 bytes.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() { yaml_parser_delete(&parser_); }

  absl::StatusOr<DocumentNode> Read() {
    while (true) {
      yaml_event_t event;
      if (yaml_parser_parse(&parser_, &event) == 0) return SyntaxError();
      const absl::Cleanup release = [&] { yaml_event_delete(&event); };
      if (event.type == YAML_STREAM_END_EVENT) break;
      line_ = static_cast<int>(event.start_mark.line) + 1;
      column_ = static_cast<int>(event.start_mark.column) + 1;
      if (const absl::Status status = Handle(event); !status.ok()) {
        return DocumentError(path_, line_, column_, status.message());
      }
    }
    std::optional<DocumentNode>& root = builder_.root();
    if (!root || (root->is_null() && root->text.empty())) return EmptyDocumentError(path_);
    return *std::move(root);
  }

 private:
  absl::Status Handle(const yaml_event_t& event) {
    const auto& data = event.data;
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT:
        if (!builder_.root()) return absl::OkStatus();
        return absl::InvalidArgumentError("a second document starts here; give each its own file");
      case YAML_SCALAR_EVENT:
        return AddScalar(event);
      case YAML_ALIAS_EVENT:
        return AddAlias(YamlText(data.alias.anchor));
      case YAML_SEQUENCE_START_EVENT:
        return Open(DocumentNode::Kind::kList, data.sequence_start.tag, data.sequence_start.anchor);
      case YAML_MAPPING_START_EVENT:
        return Open(DocumentNode::Kind::kMap, data.mapping_start.tag, data.mapping_start.anchor);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return Close();
      default:
        return absl::OkStatus();
    }
  }

  static absl::Status TagError(const yaml_char_t* tag) {
    return absl::InvalidArgumentError(absl::StrCat(
        "YAML reads ", Quote(YamlText(tag)),
        " as a tag, and tags are not supported; put text that starts with ! in quotes"));
  }

  absl::Status AddScalar(const yaml_event_t& event) {
    const auto& scalar = event.data.scalar;
    if (scalar.tag != nullptr) return TagError(scalar.tag);
    return Add({.line = line_,
                .column = column_,
                .text = std::string(reinterpret_cast<const char*>(scalar.value), scalar.length),
                .quoted = scalar.style != YAML_PLAIN_SCALAR_STYLE},
               YamlText(scalar.anchor));
  }

  absl::Status AddAlias(const std::string& name) {
    const auto anchored = anchors_.find(name);
    if (anchored == anchors_.end()) {
      return absl::InvalidArgumentError(absl::StrCat("YAML reads ", Quote("*" + name),
                                                     " as an alias, but no such anchor ends before "
                                                     "it; put text that starts with * in quotes"));
    }
    if (absl::Status status = AllowCopy(anchored->second); !status.ok()) return status;
    DocumentNode copy = anchored->second;
    copy.line = line_;
    copy.column = column_;
    return builder_.Add(std::move(copy));
  }

  absl::Status Open(DocumentNode::Kind kind, const yaml_char_t* tag, const yaml_char_t* anchor) {
    if (tag != nullptr) return TagError(tag);
    open_anchors_.push_back(YamlText(anchor));
    return builder_.Open({.kind = kind, .line = line_, .column = column_});
  }

  absl::Status Close() {
    DocumentNode container = builder_.Close();
    const std::string anchor = std::move(open_anchors_.back());
    open_anchors_.pop_back();
    line_ = container.line;
    column_ = container.column;
    if (absl::Status status = ApplyMergeKey(container); !status.ok()) return status;
    return Add(std::move(container), anchor);
  }

  absl::Status Add(DocumentNode node, const std::string& anchor) {
    if (!anchor.empty()) {
      if (absl::Status status = AllowCopy(node); !status.ok()) return status;
      anchors_[anchor] = node;
    }
    return builder_.Add(std::move(node));
  }

  absl::Status AllowCopy(const DocumentNode& node) {
    const NodeExtent extent = MeasureNode(node);
    copied_bytes_ += extent.bytes;
    if (copied_bytes_ <= kMaxAliasBytes) return builder_.CheckRoomFor(extent.height);
    return absl::InvalidArgumentError(
        absl::StrCat("anchors and aliases expand past the limit of ", kMaxAliasBytes >> 20, " MB"));
  }

  absl::Status SyntaxError() const {
    const absl::string_view problem = absl::NullSafeStringView(parser_.problem);
    if (parser_.error == YAML_READER_ERROR) {
      const auto [line, column] = LineCounter(bytes_).At(parser_.problem_offset);
      return DocumentError(path_, line, column,
                           absl::StrCat(problem, "; save the file as UTF-8 text"));
    }
    const absl::string_view context = absl::NullSafeStringView(parser_.context);
    std::string cause(problem);
    if (!context.empty()) {
      absl::StrAppend(&cause, " ", context, " that starts on line ", parser_.context_mark.line + 1);
    }
    const int line = static_cast<int>(parser_.problem_mark.line) + 1;
    absl::string_view pasted = AdviceOnPastedText(bytes_, line);
    // A key with no colon runs on into the next line and fails there, so check the line before too.
    if (pasted.empty() && line > 1) pasted = AdviceOnPastedText(bytes_, line - 1);
    absl::StrAppend(&cause, "; ", pasted.empty() ? Advice(problem, context) : pasted);
    return DocumentError(path_, line, static_cast<int>(parser_.problem_mark.column) + 1, cause);
  }

  static absl::string_view Advice(absl::string_view problem, absl::string_view context) {
    if (absl::StrContains(context, "quoted scalar")) return "check its quotes and backslashes";
    if (absl::StrContains(context, "tag") || absl::StrContains(context, "anchor") ||
        absl::StrContains(context, "alias")) {
      return "put text that starts with !, & or * in quotes";
    }
    if (absl::StrContains(problem, "tab character")) return "indent with spaces";
    return "check the brackets, indent with spaces, and put text that has YAML's punctuation in "
           "quotes";
  }

  absl::string_view path_;
  absl::string_view bytes_;
  yaml_parser_t parser_{};
  DocumentBuilder builder_;
  int line_ = 1;  // The position of the current node.
  int column_ = 1;
  absl::flat_hash_map<std::string, DocumentNode> anchors_;
  std::vector<std::string> open_anchors_;  // One for each open container; most are empty.
  size_t copied_bytes_ = 0;
};

}  // namespace

absl::StatusOr<DocumentNode> ReadYaml(absl::string_view path, absl::string_view bytes) {
  if (absl::Status status = CheckDocumentSize(path, bytes); !status.ok()) return status;
  return YamlReader(path, bytes).Read();
}

}  // namespace statehive
