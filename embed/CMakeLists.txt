# The C library. Its shared and static forms reuse the objects that the server links to.
statehive_library(embed . statehive_world)
statehive_position_independent(statehive_embed)
statehive_inline_freely(embed)

set(objects "")
foreach(name expr step statechart scxml statetree behavior formats world embed)
  list(APPEND objects $<TARGET_OBJECTS:statehive_${name}>)
endforeach()
add_library(statehive_engine SHARED ${objects})
add_library(statehive_engine_static STATIC ${objects})
add_library(statehive::engine_static ALIAS statehive_engine_static)
foreach(target statehive_engine statehive_engine_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME statehive LINKER_LANGUAGE CXX)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE
    statehive_options PkgConfig::yaml PkgConfig::xxhash pugixml::pugixml)
endforeach()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(statehive_engine PROPERTIES LINK_DEPENDS ${exports})
target_link_options(statehive_engine PRIVATE LINKER:--version-script=${exports})
if(WIN32)
  # One file, which needs no other DLL but the system's.
  set_target_properties(statehive_engine PROPERTIES PREFIX "")
  target_link_options(statehive_engine PRIVATE -static)
else()
  set_target_properties(statehive_engine PROPERTIES
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_link_options(statehive_engine PRIVATE LINKER:--as-needed,--no-undefined)
endif()
