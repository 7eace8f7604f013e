// The state that all readers share during one load: the definition's files, how much of them has
// been read, and whether this is a put or a stored version.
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

  // Finds the file at `path`, relative to the file of `where`. Reports an error and returns null if
  // there is none.
  const SourceFile* Find(absl::string_view path, const Location& where,
                         Diagnostics& diagnostics) const;
  // Adds to the totals read so far. Past the limits, reports an error and returns false. Subtrees
  // and embedded files count once for each use, since a short definition can expand to a huge one.
  bool Count(int nodes, size_t bytes, const Location& where, Diagnostics& diagnostics);
  // Reports a fault that the releases of store format 1 accepted: as an error at a put, but only as
  // a change in a stored version. The caller then carries on as those releases did.
  void RefuseAtPut(const Location& where, absl::string_view message, Diagnostics& diagnostics);
  // Records that those releases read this place differently. Returns false if the caller should
  // keep the old reading, where it can.
  bool NoteChange(const Location& where, absl::string_view message);
  bool ReadsScxmlIncludes() const {
    return purpose == LoadPurpose::kPut || purpose == LoadPurpose::kStored;
  }

  const DefinitionSource& source;
  LoadPurpose purpose = LoadPurpose::kPut;
  Diagnostics changes;         // What NoteChange and RefuseAtPut recorded, as warnings.
  TreeBindings tree_bindings;  // Those declared by the files in `open`.
  bool has_xml_tree = false;
  std::vector<const SourceFile*> open;  // The main file, and those being embedded in it.
  int nodes_read = 0;
  size_t bytes_read = 0;
  absl::flat_hash_map<std::string, const SourceFile*> by_path;
};

// Resolves `path`, which is written in the file `from`, against that file's folder.
std::string ResolvePath(absl::string_view from, absl::string_view path);

// Whether `path` has the suffix of a file that a definition may name: another definition, a script
// or data.
bool HasPartSuffix(absl::string_view path);
bool IsXmlPath(absl::string_view path);
// Reads YAML or JSON, by the suffix.
absl::StatusOr<DocumentNode> ReadDocument(const SourceFile& file);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SOURCE_SET_H_
