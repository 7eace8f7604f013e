statehive_library(http . statehive_json statehive_os Boost::headers OpenSSL::SSL)
# Boost is slow to compile. On its own, it is not compiled again when the API changes.
set_source_files_properties(http_server.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The API's descriptors are compiled in again, with their comments. Editing the proto reruns CMake.
set(api statehive/v1/statehive.proto)
set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/api.descriptors)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/${api})
execute_process(COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I ${PROJECT_SOURCE_DIR}/proto
  --include_source_info --descriptor_set_out=${descriptors} ${api} COMMAND_ERROR_IS_FATAL ANY)
file(READ ${descriptors} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" api_descriptors ${hex})
configure_file(api_descriptors.cc.in api_descriptors.cc @ONLY)
target_sources(statehive_http PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/api_descriptors.cc)
