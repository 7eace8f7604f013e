set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Makes the library `target` of what protoc writes for `stem`.proto. `suffix` is pb or grpc.pb.
function(statehive_protoc target stem suffix)
  set(outputs ${generated}/${stem}.${suffix}.cc ${generated}/${stem}.${suffix}.h)
  if(suffix STREQUAL "pb")
    set(generator --cpp_out=${generated})
  else()
    set(generator --grpc_out=${generated}
      --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${stem}.proto
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} ${generator} ${stem}.proto)
  add_library(${target} STATIC ${outputs})
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()

# Messages and service are apart, since a file that includes gRPC is slow to compile.
statehive_protoc(statehive_messages statehive/v1/statehive pb protobuf::libprotobuf)
statehive_protoc(statehive_service statehive/v1/statehive grpc.pb statehive_messages gRPC::grpc++)
statehive_protoc(statehive_peer_messages statehive/peer/v1/peer pb protobuf::libprotobuf)
statehive_protoc(statehive_peer_service statehive/peer/v1/peer grpc.pb statehive_peer_messages
  gRPC::grpc++)
