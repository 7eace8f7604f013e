cmake_minimum_required(VERSION 3.25)
project(statehive VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "gRPC server for state machines, state trees and behavior trees")

include(CMakeDependentOption)
option(STATEHIVE_ENGINE_ONLY "Build only the engine and its C library, which need no gRPC" OFF)
cmake_dependent_option(STATEHIVE_BUILD_SERVER
  "Build the server, the command line and the engine, not only the client" ON
  "NOT STATEHIVE_ENGINE_ONLY" OFF)
cmake_dependent_option(STATEHIVE_BUILD_TESTS "Build the tests, benchmarks and examples"
  ${PROJECT_IS_TOP_LEVEL} STATEHIVE_BUILD_SERVER OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# Reading the headers takes most of the time of a file, so several files compile together.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12 CACHE STRING "How many files compile together; 0 for a folder")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(STATEHIVE_ENGINE_ONLY)
  set(statehive_components engine world)
elseif(STATEHIVE_BUILD_SERVER)
  set(statehive_components engine world client server)
else()
  set(statehive_components client)
endif()

include(cmake/dependencies.cmake)
statehive_find_dependencies(${statehive_components})
if(statehive_missing)
  message(FATAL_ERROR "statehive needs these libraries, which were not found: ${statehive_missing}. "
    "On Debian 12, `scripts/packages.sh build` installs them. For the client library alone, set "
    "STATEHIVE_BUILD_SERVER to OFF; for the engine alone, STATEHIVE_ENGINE_ONLY to ON.")
endif()
include(cmake/targets.cmake)

# Inside another project, only what that project links to is built.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(engine IN_LIST statehive_components)
  add_subdirectory(engine)
  add_subdirectory(embed)
endif()
if(client IN_LIST statehive_components)
  add_subdirectory(proto)
  if(STATEHIVE_BUILD_SERVER)
    add_subdirectory(os)
    add_subdirectory(http)
    add_subdirectory(server)
  endif()
  add_subdirectory(client)
endif()

if(PROJECT_IS_TOP_LEVEL AND STATEHIVE_BUILD_SERVER)
  add_custom_target(check-includes ${CMAKE_COMMAND} -P cmake/check_includes.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Checking the direction of includes")
  add_dependencies(statehive check-includes)
  add_dependencies(statehive-server check-includes)
endif()

include(cmake/libraries.cmake)
if(PROJECT_IS_TOP_LEVEL AND STATEHIVE_BUILD_SERVER)
  include(cmake/install.cmake)
  include(cmake/debian/packages.cmake)
endif()

if(STATEHIVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples/custom-nodes)
  add_subdirectory(examples/dungeon)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

# Set by the `fuzz` preset, which also chooses the compiler and the instrumentation.
if(STATEHIVE_FUZZ)
  add_subdirectory(fuzz)
endif()
