statehive_library(client lib statehive_messages gRPC::grpc++)
if(NOT STATEHIVE_BUILD_SERVER)
  return() # The command line needs the engine, which is built only with the server.
endif()

# The part of the command line that needs no gRPC. The engine's tests and a fuzzer link to it.
statehive_library(cli_local "cli/output;cli/local;cli/scenario;cli/verify"
  statehive_json statehive_mapping statehive_verify statehive_os)

statehive_library(bridge cli/bridge statehive_cli_local statehive_client statehive_http
  PkgConfig::curl PkgConfig::mosquitto)

statehive_library(cli "cli;cli/commands;cli/bench;cli/demo;cli/diagram;cli/inspector;cli/top"
  statehive_cli_local statehive_client CLI11::CLI11 OpenSSL::Crypto statehive_http statehive_bridge)
# CLI11 is slow to compile. On its own, it is not compiled again when a command changes.
set_source_files_properties(cli/command_line.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The inspector's page is compiled in as strings. Editing one of its files reruns CMake.
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS cli/inspector/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
foreach(file IN LISTS page_files)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR}/cli/inspector/page ${file})
  file(READ ${file} text)
  string(APPEND page_lookups "  if (name == \"${name}\") return R\"page(${text})page\";\n")
endforeach()
configure_file(cli/inspector/page_files.cc.in page_files.cc @ONLY)
target_sources(statehive_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.cc)

statehive_program(statehive cli/main.cc statehive_cli)
