// Short texts of what is written in a file, for the Outline of its machine.
#ifndef STATEHIVE_ENGINE_FORMATS_SUMMARIES_H_
#define STATEHIVE_ENGINE_FORMATS_SUMMARIES_H_

#include <string>
#include <vector>

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/document/xml_document.h"

namespace statehive {

// Of the executable content in an SCXML element, such as `n = n + 1; raise full`.
std::string SummarizeContent(const XmlElement& parent);

// Of a node of a behavior tree, such as `msec=5s`.
std::vector<std::string> SummarizePorts(const TreeElement& element);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SUMMARIES_H_
