statehive_library(client lib statehive_messages gRPC::grpc++)
if(NOT STATEHIVE_BUILD_SERVER)
  return() # The command line has the engine in it.
endif()

statehive_library(cli_output cli/output statehive_messages statehive_formats)
statehive_library(cli_local cli/local statehive_cli_output statehive_convert)
statehive_library(cli cli statehive_client statehive_cli_local statehive_machine CLI11::CLI11)
statehive_program(statehive cli/main.cc statehive_cli)
