// Splices other files into an SCXML chart, for <xi:include href> and the drafts' <state src>.
// It runs before the schema check, so included elements are checked and read like the chart's own.
// They keep their locations, so messages and relative paths refer to the included file.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_INCLUDES_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_INCLUDES_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/formats/document/xml_document.h"
#include "engine/formats/source_set.h"

namespace statehive {

// Owns the XML of the included files, so it must outlive the elements that it has expanded.
class ScxmlIncludes {
 public:
  explicit ScxmlIncludes(SourceSet& sources) : sources_(sources) {}

  // Expands all includes below `root`, the root element of `file`.
  void Expand(const SourceFile& file, XmlElement& root, Diagnostics& diagnostics);

 private:
  struct Place {
    const XmlElement* chart = nullptr;  // The nearest enclosing <scxml>.
    int depth = 0;                      // Of XML nesting, counted across files.
    bool in_data = false;               // In XML that is a value, where <state> means nothing.
  };

  void ExpandElement(XmlElement& element, Place place);
  // Appends to `children` what `include` stands for. With `takes_initial`, the `initial` of an
  // included chart becomes that of `parent`.
  void Include(XmlElement& parent, const XmlElement& include, bool takes_initial,
               const Place& place, std::vector<XmlElement>& children);
  void IncludeText(XmlElement& parent, const XmlElement& include);
  void FillFromSource(XmlElement& state, const Place& place);
  // Checks the attributes of `from`, whose children move into `into`, and passes its `initial` on.
  void MergeAttributes(XmlElement& from, XmlElement& into, bool takes_initial);
  bool CheckIncludeAttributes(const XmlElement& include);
  void CheckSameSettings(const XmlElement& included, const XmlElement& chart);
  // Finds a file and counts it toward the limits. Returns null after an error.
  const SourceFile* Open(absl::string_view uri, const Location& where);
  // Returns a holder whose one child is the file's root, expanded. It is empty after an error.
  XmlElement Read(absl::string_view uri, const Location& where, const Place& place);

  SourceSet& sources_;
  Diagnostics diagnostics_;              // Of the current call of Expand.
  std::vector<const SourceFile*> open_;  // The chain of files being included, outermost first.
  std::vector<std::unique_ptr<pugi::xml_document>> documents_;
  int includes_ = 0;
  size_t included_bytes_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_INCLUDES_H_
