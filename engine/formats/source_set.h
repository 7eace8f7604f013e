// The files that came with a definition, for the main one to include or embed.
#ifndef STATEHIVE_ENGINE_FORMATS_SOURCE_SET_H_
#define STATEHIVE_ENGINE_FORMATS_SOURCE_SET_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/document/document.h"
#include "engine/formats/loader.h"

namespace statehive {

inline constexpr size_t kMaxDefinitionFiles = 1000;

enum class LoadPurpose : uint8_t {
  kPut,
  kStored,
  kStoredWithoutIncludes,  // As kStored, but XInclude and <state src> have no effect.
  kStoredAsBefore,  // Keeps every older reading that it can, since a newer one found a fault.
};

struct SourceSet {
  explicit SourceSet(const DefinitionSource& files);

  // The file that `path` means where it is written. Null, with an error, when there is none.
  const SourceFile* Find(absl::string_view path, const Location& where,
                         Diagnostics& diagnostics) const;
  // Subtrees and embedded files are read again for each use, so a short definition can stand for
  // a huge one. This counts what has been read, and gives false, with an error, past the limits.
  bool Count(int nodes, size_t bytes, const Location& where, Diagnostics& diagnostics);
  // For a fault that the releases of store format 1 let pass: an error at a put, but only a change
  // in a stored version. The caller goes on as those releases did.
  void RefuseAtPut(const Location& where, absl::string_view message, Diagnostics& diagnostics);
  // For something that those releases loaded, but read in another way.
  // Gives false when the caller is to keep their reading, if it can.
  bool NoteChange(const Location& where, absl::string_view message);
  bool ReadsScxmlIncludes() const {
    return purpose == LoadPurpose::kPut || purpose == LoadPurpose::kStored;
  }

  const DefinitionSource& source;
  LoadPurpose purpose = LoadPurpose::kPut;
  Diagnostics changes;         // As warnings.
  TreeBindings tree_bindings;  // Of the open files.
  bool has_xml_tree = false;
  std::vector<const SourceFile*> open;  // The main file, and those being embedded in it.
  int nodes_read = 0;
  size_t bytes_read = 0;
  absl::flat_hash_map<std::string, const SourceFile*> by_path;
};

// `path` as written in the file `from`, made relative to what `from` is relative to.
std::string ResolvePath(absl::string_view from, absl::string_view path);

// Whether a definition may name such a file: another definition, a script or data.
bool HasPartSuffix(absl::string_view path);
bool IsXmlPath(absl::string_view path);
// Reads YAML or JSON, by the suffix.
absl::StatusOr<DocumentNode> ReadDocument(const SourceFile& file);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SOURCE_SET_H_
