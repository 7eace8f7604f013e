add_library(statehive_options INTERFACE)
target_include_directories(statehive_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(statehive_options INTERFACE cxx_std_20)
target_compile_definitions(statehive_options INTERFACE STATEHIVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(statehive_options INTERFACE
  Threads::Threads absl::any_invocable absl::btree absl::cleanup absl::cord
  absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::random_random absl::span
  absl::status absl::statusor absl::str_format absl::strings absl::synchronization absl::time)

function(statehive_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    # GCC 12 reports these inside the standard library's own string and optional code.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
endfunction()

# Makes the library statehive_<name> of every source in `folders` but main.cc. The remaining
# arguments are what it links to. It is installed, with its headers, if one of the components in
# libraries.cmake comes to link to it.
function(statehive_library name folders)
  set(sources "")
  foreach(folder IN LISTS folders)
    file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.h)
    list(APPEND sources ${found})
  endforeach()
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(statehive_${name} STATIC ${sources})
  target_link_libraries(statehive_${name} PUBLIC statehive_options ${ARGN})
  statehive_warnings(statehive_${name})
endfunction()

# For libraries with hot paths. GCC limits how much inlining may grow a unit, and a unity build
# would reach that limit before it gets to them.
function(statehive_inline_freely)
  foreach(name IN LISTS ARGN)
    target_compile_options(statehive_${name} PRIVATE
      $<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release>>:--param=inline-unit-growth=200>)
  endforeach()
endfunction()

function(statehive_position_independent target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

function(statehive_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE statehive_options ${ARGN})
  statehive_warnings(${name})
endfunction()

# A program in C99 that knows statehive only through its C library.
function(statehive_c_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE statehive::engine)
  set_target_properties(${name} PROPERTIES C_STANDARD 99 UNITY_BUILD OFF)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic)
endfunction()
