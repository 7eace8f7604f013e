# Installs the C library, with its header, its files for pkg-config and the C# wrapper.
set_target_properties(statehive_engine PROPERTIES EXPORT_NAME engine)
set_target_properties(statehive_engine_static PROPERTIES EXPORT_NAME engine_static)
install(TARGETS statehive_engine EXPORT statehive-engine COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT statehive-engine NAMESPACE statehive::
  DESTINATION ${statehive_configs} COMPONENT development)
# The static form needs the libraries that the world needs, so it comes with that component.
install(TARGETS statehive_engine_static EXPORT statehive-world COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES embed/include/statehive.h TYPE INCLUDE COMPONENT development)
install(FILES embed/csharp/Statehive.cs
  DESTINATION ${CMAKE_INSTALL_DATADIR}/statehive/csharp COMPONENT development)

# The paths count from the file's own folder, so that the installation can be moved.
set(pc_includes ${CMAKE_INSTALL_FULL_INCLUDEDIR})
cmake_path(RELATIVE_PATH pc_includes BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
function(statehive_install_pc pc_name pc_libs pc_requires)
  configure_file(cmake/statehive.pc.in cmake/${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/cmake/${pc_name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endfunction()
statehive_install_pc(statehive "-L\${libdir} -lstatehive" "")
statehive_install_pc(statehive-static "\${libdir}/libstatehive.a -lstdc++ -lm"
  "absl_statusor absl_flat_hash_map absl_str_format absl_time yaml-0.1 libxxhash pugixml")
