# The libraries that other projects link to, statehive::engine, world, client and server, and their
# installation. What each one consists of follows from what it links to.
include(CMakePackageConfigHelpers)

# Sets `result` to `target` and all our libraries that it links to, directly or not.
function(statehive_linked_libraries result target)
  set(found ${target})
  set(unread ${target})
  while(unread)
    list(POP_FRONT unread next)
    get_target_property(links ${next} INTERFACE_LINK_LIBRARIES)
    list(TRANSFORM links REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1") # A private link.
    foreach(link IN LISTS links)
      if(link MATCHES "^statehive_" AND NOT link IN_LIST found)
        list(APPEND found ${link})
        list(APPEND unread ${link})
      endif()
    endforeach()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Each header keeps the path by which it is included, below a folder of our own.
function(statehive_install_headers target)
  get_target_property(headers ${target} SOURCES)
  list(FILTER headers INCLUDE REGEX "\\.h$")
  foreach(header IN LISTS headers)
    set(base ${PROJECT_BINARY_DIR}/generated)
    cmake_path(IS_PREFIX base ${header} is_generated)
    if(NOT is_generated)
      set(base ${PROJECT_SOURCE_DIR})
    endif()
    cmake_path(RELATIVE_PATH header BASE_DIRECTORY ${base} OUTPUT_VARIABLE included_as)
    cmake_path(GET included_as PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${statehive_includes}/${folder} COMPONENT development)
  endforeach()
endfunction()

function(statehive_install_libraries component)
  foreach(target IN LISTS ARGN)
    string(REGEX REPLACE "^statehive_" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    statehive_install_headers(${target})
  endforeach()
  install(TARGETS ${ARGN} EXPORT statehive-${component}
    ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/statehive COMPONENT development
    INCLUDES DESTINATION ${statehive_includes})
  install(EXPORT statehive-${component} NAMESPACE statehive::
    DESTINATION ${statehive_configs} COMPONENT development)
endfunction()

if(STATEHIVE_BUILD_SERVER)
  add_library(statehive_server INTERFACE)
  target_link_libraries(statehive_server INTERFACE statehive_app)
endif()

# Each library belongs to the first component that links to it.
set(taken statehive_options)
foreach(component IN LISTS statehive_components)
  add_library(statehive::${component} ALIAS statehive_${component})
  statehive_linked_libraries(${component}_libraries statehive_${component})
  list(REMOVE_ITEM ${component}_libraries ${taken})
  list(APPEND taken ${${component}_libraries})
endforeach()

# So that these can go into a shared library, such as a game's plugin, at no cost in inlining.
foreach(target IN LISTS world_libraries client_libraries)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    statehive_position_independent(${target})
  endif()
endforeach()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(GNUInstallDirs)
set(statehive_includes ${CMAKE_INSTALL_INCLUDEDIR}/statehive)
set(statehive_configs ${CMAKE_INSTALL_LIBDIR}/cmake/statehive)
statehive_install_libraries(options statehive_options)
foreach(component IN LISTS statehive_components)
  if(component STREQUAL engine)
    include(cmake/install_engine.cmake)
  else()
    statehive_install_libraries(${component} ${${component}_libraries})
  endif()
endforeach()
configure_file(cmake/statehive-config.cmake.in cmake/statehive-config.cmake @ONLY)
write_basic_package_version_file(cmake/statehive-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/cmake/statehive-config.cmake
  ${PROJECT_BINARY_DIR}/cmake/statehive-config-version.cmake
  DESTINATION ${statehive_configs} COMPONENT development)
