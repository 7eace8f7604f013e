# Fails the build when an include points the wrong way. It runs as a script, from the project's root.
cmake_minimum_required(VERSION 3.25)

# A file may include only from its own folder, and from those that come earlier here. A folder that
# is not listed counts as its parent.
set(layers
  engine/base engine/value
  engine/expr/syntax engine/expr/eval engine/expr/builtins engine/expr/compile
  engine/row engine/step engine/migration engine/lifecycle engine/build
  engine/statechart engine/scxml engine/statetree engine/behavior
  engine/formats engine/analysis
  engine/records engine/time engine/replay engine/snapshot
  engine/instances engine/partition engine/world
  engine/verify/model engine/verify
  embed/include embed
  os proto/json proto/mapping http
  server/store server/store/rocksdb server/store/postgres
  server/journal server/dispatch server/hive server/query server/history
  server/access server/metrics server/cluster server/rpc/handlers server/rpc server/app
  client/lib client/cli/output client/cli/local client/cli/scenario client/cli/verify
  client/cli client/cli/commands
  client/cli/diagram client/cli/inspector client/cli/top client/cli/bench client/cli/demo
  client/cli/bridge)

# What some folders may not include at all, whatever the order says.
set(threads "thread|mutex|shared_mutex|condition_variable|future|semaphore|latch|barrier|pthread.h")
set(system "fstream|iostream|unistd.h|fcntl.h|sys/.*|absl/synchronization/.*|absl/time/clock.h")
set(rpc "grpc.*|google/protobuf/.*|statehive/.*")
set(databases "rocksdb/.*|libpq.*")
set(banned_in_engine "${threads}|${system}|${rpc}|${databases}")
set(banned_in_embed "${banned_in_engine}")
set(banned_in_client "server/.*|${databases}")
set(banned_in_client/lib "engine/[^b].*|engine/b[^a].*|os/.*|proto/.*|http/.*")
set(banned_in_server/rpc/handlers "grpc.*|.*grpc.pb.h")

function(find_layer path result)
  set(index -1)
  while(index EQUAL -1 AND path MATCHES "/")
    cmake_path(GET path PARENT_PATH path)
    list(FIND layers ${path} index)
  endwhile()
  set(${result} ${index} PARENT_SCOPE)
endfunction()

set(faults "")
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} engine/* embed/* os/* proto/* http/* server/* client/*)
list(FILTER files INCLUDE REGEX "\\.(cc|h)$")
foreach(file IN LISTS files)
  find_layer(${file} own)
  if(own EQUAL -1)
    string(APPEND faults "\n  ${file} is in a folder that has no place in the order; give it one")
  endif()
  set(banned "^$")
  set(folder ${file})
  while(folder MATCHES "/")
    cmake_path(GET folder PARENT_PATH folder)
    if(DEFINED banned_in_${folder})
      string(APPEND banned "|^(${banned_in_${folder}})$")
    endif()
  endwhile()

  file(STRINGS ${file} lines REGEX "^#include")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^#include [<\"]([^>\"]*).*" "\\1" included "${line}")
    find_layer(${included} other)
    if(included MATCHES "${banned}" OR included MATCHES "^(tests|bench|fuzz)/")
      string(APPEND faults "\n  ${file} includes ${included}, which its folder must do without")
    elseif(other GREATER own)
      string(APPEND faults "\n  ${file} includes ${included}, from a folder that comes later")
    endif()
  endforeach()
endforeach()
if(faults)
  message(FATAL_ERROR "Some includes point the wrong way:${faults}\n"
    "Move the shared code to an earlier folder, or pass it in as an argument. engine/ has no threads, "
    "I/O or protobuf, and client/ has nothing of server/. See \"Folders\" in docs/architecture.md.")
endif()
