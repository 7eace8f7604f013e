// Recognizes SCXML files, and finds the other files that they name, without loading them.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_REFERENCES_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_REFERENCES_H_

#include <string>
#include <vector>

#include "engine/formats/document/xml_document.h"

namespace statehive {

// Whether the path ends in .scxml, or ends in .xml and the root element is <scxml>.
bool IsScxmlFile(const SourceFile& file);
// Whether the file is a chart, or a piece of one to include, such as a single <state>.
bool HoldsScxml(const SourceFile& file);

// Returns `uri` without `file:`.
absl::string_view PathOfUri(absl::string_view uri);
// Returns the paths of the files that `file` may need, as written.
std::vector<std::string> ScxmlReferences(const SourceFile& file);
// Returns the strings in a chart's expressions that end in .scxml, without `file:`.
std::vector<std::string> QuotedChartPaths(const XmlElement& root);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_REFERENCES_H_
