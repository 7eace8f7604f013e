// Compiles the states and transitions of one <scxml> element to a Chart.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_CHART_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_CHART_H_

#include <memory>

#include "engine/formats/scxml/scxml_library.h"

namespace statehive {

// `root` must have passed CheckScxml. Returns null after reporting an error to `builder`.
std::unique_ptr<const Machine> ReadScxmlChart(const XmlElement& root, bool is_child,
                                              MachineBuilder& builder, ScxmlLibrary& library);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_CHART_H_
