# The `fuzz` preset instruments every library; these add libFuzzer's main. scripts/fuzz runs them.
function(statehive_fuzzer name)
  statehive_program(fuzz_${name} ${name}.cc ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_library(statehive_fuzz_definition STATIC definition.cc)
target_link_libraries(statehive_fuzz_definition PUBLIC statehive_verify)
statehive_warnings(statehive_fuzz_definition)

statehive_fuzzer(expression statehive_hive)
statehive_fuzzer(native statehive_fuzz_definition)
statehive_fuzzer(scxml statehive_fuzz_definition)
statehive_fuzzer(behavior statehive_fuzz_definition)
statehive_fuzzer(stored statehive_hive)
statehive_fuzzer(snapshot statehive_embed)
statehive_fuzzer(messages statehive_mapping)
# The rest of its library needs gRPC, which is slow to build with.
target_sources(fuzz_messages PRIVATE ../server/cluster/wire.cc)
target_sources(fuzz_messages PRIVATE ../tests/proto/protobuf_reader.cc)
statehive_fuzzer(scenario statehive_cli_local)

target_compile_options(statehive_expr PRIVATE
  -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/sanitizer-ignorelist.txt)
