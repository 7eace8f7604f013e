statehive_library(client lib statehive_messages gRPC::grpc++)
if(NOT STATEHIVE_BUILD_SERVER)
  return() # The command line has the engine in it.
endif()

statehive_library(cli_output cli/output statehive_messages statehive_formats statehive_os)
statehive_library(cli_local cli/local statehive_cli_output statehive_mapping statehive_analysis)
statehive_library(cli_scenario cli/scenario statehive_cli_local)
statehive_library(cli_diagram cli/diagram statehive_client statehive_cli_output statehive_mapping)
statehive_library(cli_top cli/top statehive_cli_output)

# The inspector's page goes into the program as strings. Editing a file of it runs this again.
file(GLOB page_files CONFIGURE_DEPENDS cli/inspector/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
foreach(file IN LISTS page_files)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND page_lookups "  if (name == \"${name}\") return R\"page(${text})page\";\n")
endforeach()
configure_file(cli/inspector/page_files.cc.in page_files.cc @ONLY)
statehive_library(cli_inspector cli/inspector statehive_cli_diagram PkgConfig::httplib)
target_sources(statehive_cli_inspector PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.cc)

statehive_library(cli cli statehive_client statehive_cli_scenario statehive_cli_inspector
  statehive_cli_top  CLI11::CLI11)
statehive_program(statehive cli/main.cc statehive_cli)
