// Writes one-line summaries of parts of a file, which a machine's Outline shows.
#ifndef STATEHIVE_ENGINE_FORMATS_SUMMARIES_H_
#define STATEHIVE_ENGINE_FORMATS_SUMMARIES_H_

#include <string>
#include <vector>

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/document/xml_document.h"

namespace statehive {

// Summarizes the executable content in an SCXML element, as in `n = n + 1; raise full`.
std::string SummarizeContent(const XmlElement& parent);

// Summarizes each port of a behavior tree's node, as in `msec=5s`.
std::vector<std::string> SummarizePorts(const TreeElement& element);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SUMMARIES_H_
