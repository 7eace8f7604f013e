// Checks a chart against the elements and attributes that SCXML allows in each place.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_SCHEMA_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_SCHEMA_H_

#include <vector>

#include "engine/formats/document/xml_document.h"
#include "engine/formats/native/bindings.h"
#include "engine/formats/source_set.h"

namespace statehive {

// Reports what is out of place in a chart and its inline charts, and rewrites draft spellings.
// Removes the elements of other namespaces, except the custom actions in executable content. An
// unknown SCXML element counts as a custom action if `bindings` has an action of its name.
void CheckScxml(XmlElement& root, const Bindings& bindings, SourceSet& sources,
                Diagnostics& diagnostics);
// Does the same for the attributes of one element, whose name must be one of SCXML's.
void CheckScxmlStartTag(XmlElement& element, SourceSet& sources, Diagnostics& diagnostics);

bool IsInScxmlNamespace(const XmlElement& element);
bool IsScxmlElementName(absl::string_view name);
// Whether `element` is in XInclude's namespace.
bool IsXinclude(const XmlElement& element);

// The <scxml> that is the value of a <content>, <data> or <assign>, or null.
const XmlElement* InlineChartOf(const XmlElement& element);

// Splits an attribute that holds a list at its white space.
std::vector<absl::string_view> SplitWords(absl::string_view list);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_SCHEMA_H_
