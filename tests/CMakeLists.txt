find_package(GTest CONFIG REQUIRED)

# Makes one program, <name>_test, of the sources in `folder`. They compile together and without
# optimization, which is several times quicker.
function(statehive_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  statehive_program(${name}_test "${sources}" GTest::gmock_main ${ARGN})
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE STATEHIVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

statehive_test(expr expr statehive_expr)
statehive_test(store store statehive_store)
statehive_test(runtime runtime statehive_runtime)
statehive_test(convert convert statehive_convert)

statehive_test(client client statehive_client statehive_cli_output)
target_compile_definitions(client_test PRIVATE
  STATEHIVE_SERVER_PROGRAM="$<TARGET_FILE:statehive-server>")
add_dependencies(client_test statehive-server)
statehive_program(steady-client cluster/steady_client.cc statehive_client)

statehive_library(test_support support statehive_cli_local)
set_target_properties(statehive_test_support PROPERTIES UNITY_BUILD ON)
target_compile_options(statehive_test_support PRIVATE -O0)
target_compile_definitions(statehive_test_support PRIVATE
  STATEHIVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

statehive_test(machine machine statehive_test_support)
statehive_test(statechart statechart statehive_test_support)
statehive_test(scxml scxml statehive_test_support)
statehive_test(statetree statetree statehive_test_support)
statehive_test(behavior behavior statehive_test_support)
statehive_test(formats formats statehive_test_support)
statehive_test(analysis analysis statehive_test_support statehive_cli_analysis)
statehive_test(tags tags statehive_test_support)

add_test(NAME examples COMMAND statehive test examples --require-coverage
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
