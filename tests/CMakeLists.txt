find_package(GTest CONFIG REQUIRED)

add_library(statehive_test_main STATIC main.cc)
target_link_libraries(statehive_test_main PUBLIC GTest::gmock)
target_compile_options(statehive_test_main PRIVATE -O0)

# Makes one program, <name>_test, of the sources in `folder`. They compile together and without
# optimization, which is several times quicker.
function(statehive_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  statehive_program(${name}_test "${sources}" statehive_test_main ${ARGN})
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE STATEHIVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

statehive_test(expr engine/expr statehive_expr)
statehive_test(store server/store statehive_rocksdb statehive_postgres)
statehive_test(hive server/hive statehive_hive statehive_rocksdb)
statehive_test(simulation simulation statehive_handlers ${CMAKE_DL_LIBS})
target_sources(simulation_test PRIVATE server/hive/rig.cc)
statehive_test(rpc server/rpc statehive_rpc)
target_sources(rpc_test PRIVATE server/hive/rig.cc)
statehive_test(cluster server/cluster statehive_cluster)
statehive_test(world engine/world statehive_world)
statehive_test(embed embed statehive::engine PkgConfig::xxhash)
statehive_test(mapping proto statehive_mapping)

statehive_test(client client statehive_client statehive_cli_local)
target_compile_definitions(client_test PRIVATE
  STATEHIVE_SERVER_PROGRAM="$<TARGET_FILE:statehive-server>")
add_dependencies(client_test statehive-server)
statehive_program(steady-client cluster/steady_client.cc statehive_client)

statehive_library(test_support support statehive_cli_local)
set_target_properties(statehive_test_support PROPERTIES UNITY_BUILD ON)
target_compile_options(statehive_test_support PRIVATE -O0)
target_compile_definitions(statehive_test_support PRIVATE
  STATEHIVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

statehive_test(history server/history statehive_history statehive_test_support)
target_sources(history_test PRIVATE server/hive/rig.cc)
statehive_test(step engine/step statehive_test_support)
statehive_test(statechart engine/statechart statehive_test_support)
statehive_test(scxml engine/scxml statehive_test_support statehive_hive statehive_rocksdb)
statehive_test(statetree engine/statetree statehive_test_support statehive_hive)
statehive_test(behavior engine/behavior statehive_test_support)
statehive_test(formats engine/formats statehive_test_support)
statehive_test(analysis engine/analysis statehive_test_support)
statehive_test(verify engine/verify statehive_test_support)
statehive_test(jobs engine/jobs statehive_test_support)
statehive_test(tags engine/tags statehive_test_support statehive_hive)

add_test(NAME examples COMMAND statehive test examples --require-coverage
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
