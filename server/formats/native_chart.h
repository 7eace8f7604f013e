// Reads a statechart in XState v5's machine config format.
#ifndef STATEHIVE_SERVER_FORMATS_NATIVE_CHART_H_
#define STATEHIVE_SERVER_FORMATS_NATIVE_CHART_H_

#include "server/formats/native_reader.h"
#include "server/formats/xstate_forms.h"
#include "server/statechart/chart.h"

namespace statehive {

// The keys at the top of a file that belong to its chart.
NativeReader::Keys ChartRootKeys();
Chart ReadChart(NativeReader& reader, const DocumentNode& root, const XstateDialect& dialect);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_FORMATS_NATIVE_CHART_H_
