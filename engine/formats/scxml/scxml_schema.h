// Which elements and attributes SCXML has, and where each may stand.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_SCHEMA_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_SCHEMA_H_

#include <vector>

#include "engine/formats/document/xml_document.h"
#include "engine/formats/source_set.h"

namespace statehive {

// Reports what is out of place in a chart and the charts inside it, and rewrites the spellings of
// SCXML's drafts. Of other namespaces, only the elements in executable content are left.
void CheckScxml(XmlElement& root, SourceSet& sources, Diagnostics& diagnostics);

bool IsInScxmlNamespace(const XmlElement& element);

// The <scxml> that is the value of a <content>, <data> or <assign>, or null.
const XmlElement* InlineChartOf(const XmlElement& element);

// The words of an attribute that holds a list.
std::vector<absl::string_view> SplitWords(absl::string_view list);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_SCHEMA_H_
