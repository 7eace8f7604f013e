# Two Debian packages: statehive, to run it, and libstatehive-dev, to build against it. Neither needs
# the other. scripts/package makes them.
set(debian ${CMAKE_CURRENT_LIST_DIR})

# Sets `result` to a group of scripts/packages.sh, as a control file lists it.
function(statehive_debian_packages result group)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/packages.sh --list ${group}
    OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE " " ", " packages "${packages}")
  set(${result} "${packages}" PARENT_SCOPE)
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages.sh)

# Only the package has this file, since `cmake --install` keeps to its prefix. It may come to hold
# a password, and systemd reads it as root.
install(FILES deploy/systemd/statehive.env DESTINATION /etc/default RENAME statehive
  PERMISSIONS OWNER_READ OWNER_WRITE COMPONENT settings EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The statehive authors" CACHE STRING "The packages' Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_COMPONENT_RUNTIME_GROUP programs)
set(CPACK_COMPONENT_SETTINGS_GROUP programs)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME statehive)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION
  "The server, its systemd unit and the command line, with the API's proto files,
the examples, the Grafana dashboard and the manual, in /usr/share/statehive.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS "systemd-standalone-sysusers | systemd-sysusers, tzdata")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_RECOMMENDS "ca-certificates, graphviz")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA
  ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libstatehive-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
  "Headers, static libraries and the CMake package, for C++ clients and for servers
with C++ nodes, and the engine as a C library. Servers, and programs that link
the engine statically, need the recommended packages.")
statehive_debian_packages(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS client)
string(APPEND CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS ", libpugixml1v5, libxxhash0, libyaml-0-2")
statehive_debian_packages(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_RECOMMENDS server)

include(CPack)
