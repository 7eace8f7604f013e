set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Makes the library `target` of what protoc writes for the .proto files below `root`. Each of
# `outputs` is such a file's path, with .pb or .grpc.pb in place of .proto.
function(statehive_protoc target root outputs)
  add_library(${target} STATIC)
  foreach(output IN LISTS outputs)
    string(REGEX REPLACE "(\\.grpc)?\\.pb$" ".proto" source ${output})
    if(output MATCHES "\\.grpc\\.pb$")
      set(generator --grpc_out=${generated}
        --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    else()
      set(generator --cpp_out=${generated})
    endif()
    set(files ${generated}/${output}.cc ${generated}/${output}.h)
    add_custom_command(OUTPUT ${files} DEPENDS ${root}/${source}
      COMMAND protobuf::protoc -I ${root} ${generator} ${source})
    target_sources(${target} PRIVATE ${files})
    # protoc gives the static variables of every file of messages the same names.
    if(NOT output MATCHES "\\.grpc\\.pb$")
      set_source_files_properties(${generated}/${output}.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf ${ARGN})
endfunction()

# Messages and service are apart, since a file that includes gRPC is slow to compile.
set(ours ${CMAKE_CURRENT_SOURCE_DIR})
statehive_protoc(statehive_messages ${ours} statehive/v1/statehive.pb)
if(NOT STATEHIVE_BUILD_SERVER)
  return()
endif()
statehive_protoc(statehive_service ${ours} statehive/v1/statehive.grpc.pb statehive_messages
  gRPC::grpc++)
statehive_protoc(statehive_peer_service ${ours}
  "statehive/peer/v1/peer.pb;statehive/peer/v1/peer.grpc.pb" gRPC::grpc++)

# gRPC's own services, which the server describes by reflection. Debian has them in grpc-proto.
find_path(GRPC_PROTO_DIR grpc/reflection/v1/reflection.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
set(standard grpc/health/v1/health.pb grpc/health/v1/health.grpc.pb)
foreach(version v1 v1alpha)
  list(APPEND standard grpc/reflection/${version}/reflection.pb
    grpc/reflection/${version}/reflection.grpc.pb)
endforeach()
statehive_protoc(statehive_grpc_services ${GRPC_PROTO_DIR} "${standard}" gRPC::grpc++)

statehive_library(json json statehive_expr statehive_messages)
statehive_library(mapping mapping statehive_world statehive_messages)
statehive_inline_freely(mapping)
# RapidJSON 1.1's document.h has a faulty template that is never used, and that Clang 19 refuses.
target_compile_options(statehive_json PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fdelayed-template-parsing>)
