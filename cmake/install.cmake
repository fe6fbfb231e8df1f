# What cmake --install puts in place. Nothing installed names the prefix, so it can be moved.

install(TARGETS kinegate)
install(TARGETS kinegate_shared kinegate_static EXPORT kinegate)
install(FILES ${PROJECT_BINARY_DIR}/include/kinegate.h TYPE INCLUDE)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kinegate)
install(EXPORT kinegate NAMESPACE kinegate:: FILE kinegateTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(kinegateConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/kinegateConfig.cmake ${PROJECT_BINARY_DIR}/kinegateConfigVersion.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH libdir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(REGEX REPLACE "[^/]+" ".." prefix_from_pc ${libdir_from_prefix}/pkgconfig)
list(JOIN dependency_flags " " private_libraries)
configure_file(cmake/kinegate.pc.in kinegate.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kinegate.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT kinegate.1.gz kinegate.bash DEPENDS kinegate VERBATIM
  COMMAND kinegate help --man > kinegate.1
  COMMAND gzip -9nf kinegate.1
  COMMAND kinegate help --bash > kinegate.bash)
# All that is installed, without the tests.
add_custom_target(installable ALL DEPENDS kinegate.1.gz kinegate.bash)
add_dependencies(installable kinegate kinegate_shared kinegate_static)
install(FILES ${PROJECT_BINARY_DIR}/kinegate.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/kinegate.bash RENAME kinegate
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(FILES cmake/kinegate@.service DESTINATION lib/systemd/system)

# The manual links to these by their places in the source, so they keep them.
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs samples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN *.motion.mp4 EXCLUDE)
install(DIRECTORY models/weights DESTINATION ${CMAKE_INSTALL_DOCDIR}/models FILES_MATCHING PATTERN *.yaml)
install(FILES cmake/copyright TYPE DOC)
