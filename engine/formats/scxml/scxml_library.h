// Loads an SCXML definition: the main chart, and the charts and files that it names. Each invoked
// chart is compiled once.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_LIBRARY_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_LIBRARY_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/build/builder.h"
#include "engine/formats/document/xml_document.h"
#include "engine/formats/native/bindings.h"
#include "engine/formats/scxml/scxml_includes.h"
#include "engine/formats/scxml/stand_ins.h"
#include "engine/formats/source_set.h"

namespace statehive {

class ScxmlLibrary {
 public:
  ScxmlLibrary(SourceSet& sources, const NodeRegistry& nodes)
      : sources_(sources), nodes_(nodes), includes_(sources) {}

  // The result's name is empty if the file gives none.
  absl::StatusOr<LoadedDefinition> Load(const SourceFile& file,
                                        const std::vector<NativeFile>& with_files);

  SourceSet& sources() { return sources_; }
  const Bindings& bindings() const { return bindings_; }
  StandIns& stand_ins() { return stand_ins_; }

  // These compile a chart to invoke. They return null after an error.
  std::shared_ptr<const Machine> ChildOf(const XmlElement& root, Diagnostics& diagnostics);
  std::shared_ptr<const Machine> ChildInFile(absl::string_view source, const Location& where,
                                             Diagnostics& diagnostics);
  // Whether the file exists, and invoking it would not be recursive.
  bool MayInvoke(absl::string_view source, const Location& where) const;
  // Work that is done again for each <invoke> counts toward the definition's limits.
  bool CountWork(size_t bytes, const Location& where, Diagnostics& diagnostics) {
    return sources_.Count(1, bytes, where, diagnostics);
  }
  // Returns the text of the file that `element` names in `src`.
  Source ReadText(const XmlElement& element, Diagnostics& diagnostics);

 private:
  // Parses and checks `file` on first use. Returns null after an error.
  const XmlElement* RootOf(const SourceFile& file, Diagnostics& diagnostics);

  SourceSet& sources_;
  const NodeRegistry& nodes_;
  Bindings bindings_;
  StandIns stand_ins_;
  ScxmlIncludes includes_;
  std::map<const SourceFile*, XmlDocument> documents_;
  std::map<const XmlElement*, std::shared_ptr<const Machine>> children_;
  int depth_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_LIBRARY_H_
