// Reads a statechart in XState v5's machine config format.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_CHART_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_CHART_H_

#include "engine/formats/native/native_reader.h"
#include "engine/formats/native/xstate_forms.h"
#include "engine/statechart/chart.h"

namespace statehive {

// The keys at the top of a file that belong to its chart.
NativeReader::Keys ChartRootKeys();
Chart ReadChart(NativeReader& reader, const DocumentNode& root, const XstateDialect& dialect);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_CHART_H_
