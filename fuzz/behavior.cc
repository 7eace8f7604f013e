// The XML of BehaviorTree.CPP, with its scripts and includes.
#include "fuzz/definition.h"
#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  statehive::LoadAndStep("main.xml", statehive::AsText(data, size));
  return 0;
}
