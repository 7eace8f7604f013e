// Native definitions: statecharts, state trees, behavior trees, tags and systems.
#include "fuzz/definition.h"
#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view text = statehive::AsText(data, size);
  statehive::LoadAndStep(text.substr(0, 1) == "{" ? "main.json" : "main.yaml", text);
  return 0;
}
