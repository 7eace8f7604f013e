# Installs the programs, and the files that go with them. docs/install.md has the layout.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
set(shared ${CMAKE_INSTALL_DATADIR}/statehive)

install(TARGETS statehive statehive-server)
install(SCRIPT cmake/install_completion.cmake
  CODE "statehive_install_completion([[$<TARGET_FILE:statehive>]] [[${CMAKE_INSTALL_DATADIR}]])")

# Laid out as in the checkout, so that the links among these files hold.
install(FILES README.md CHANGELOG.md DESTINATION ${shared})
install(DIRECTORY docs examples schema DESTINATION ${shared}
  REGEX "/(build|node_modules|statehive-data|statehive-token|__pycache__)$" EXCLUDE)
install(DIRECTORY proto/statehive DESTINATION ${shared}/proto FILES_MATCHING PATTERN "*.proto")
install(DIRECTORY deploy/fleet deploy/grafana deploy/prometheus deploy/templates
  DESTINATION ${shared}/deploy)
install(FILES deploy/.helmignore deploy/Chart.yaml deploy/values.schema.json deploy/values.yaml
  DESTINATION ${shared}/deploy)

# systemd looks in lib/, whatever the architecture's own folder is called.
install(FILES deploy/systemd/statehive.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/statehive.sysusers DESTINATION lib/sysusers.d RENAME statehive.conf)
install(FILES deploy/systemd/statehive.env DESTINATION ${shared}/deploy/systemd)
