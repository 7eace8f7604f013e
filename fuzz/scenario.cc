// Reads the input as a scenario file.
#include "client/cli/scenario/scenario_file.h"
#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  statehive::RequirePlainText(
      statehive::cli::ReadScenarioFile({"a.test.yaml", {data, size}}).status().message());
  return 0;
}
