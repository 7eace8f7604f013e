// SCXML charts, with the scripts, data and charts that they name.
#include "fuzz/definition.h"
#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  statehive::LoadAndStep("main.scxml", statehive::AsText(data, size));
  return 0;
}
