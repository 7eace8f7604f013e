set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Makes the library `target` of what protoc writes for `stem`.proto, which is below `root`.
# `suffix` is pb or grpc.pb.
function(statehive_protoc target root stem suffix)
  set(outputs ${generated}/${stem}.${suffix}.cc ${generated}/${stem}.${suffix}.h)
  if(suffix STREQUAL "pb")
    set(generator --cpp_out=${generated})
  else()
    set(generator --grpc_out=${generated}
      --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${root}/${stem}.proto
    COMMAND protobuf::protoc -I ${root} ${generator} ${stem}.proto)
  add_library(${target} STATIC ${outputs})
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()

# Messages and service are apart, since a file that includes gRPC is slow to compile.
set(ours ${CMAKE_CURRENT_SOURCE_DIR})
statehive_protoc(statehive_messages ${ours} statehive/v1/statehive pb protobuf::libprotobuf)
statehive_protoc(statehive_service ${ours} statehive/v1/statehive grpc.pb statehive_messages
  gRPC::grpc++)
statehive_protoc(statehive_peer_messages ${ours} statehive/peer/v1/peer pb protobuf::libprotobuf)
statehive_protoc(statehive_peer_service ${ours} statehive/peer/v1/peer grpc.pb
  statehive_peer_messages gRPC::grpc++)

if(STATEHIVE_BUILD_SERVER)
  statehive_library(mapping mapping statehive_world statehive_messages)
  statehive_inline_freely(mapping)
endif()

# gRPC's own services, which the server describes by reflection. Debian has them in grpc-proto.
if(STATEHIVE_BUILD_SERVER)
  find_path(GRPC_PROTO_DIR grpc/reflection/v1/reflection.proto PATH_SUFFIXES share/grpc-proto
    REQUIRED)
  statehive_protoc(statehive_grpc_health ${GRPC_PROTO_DIR} grpc/health/v1/health pb
    protobuf::libprotobuf)
  foreach(version v1 v1alpha)
    statehive_protoc(statehive_grpc_reflection_${version} ${GRPC_PROTO_DIR}
      grpc/reflection/${version}/reflection pb protobuf::libprotobuf)
  endforeach()
endif()
