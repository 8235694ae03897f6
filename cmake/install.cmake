# `cmake --install` gives a tree that can be moved, and that needs only the system's libraries: the
# others are copied to a private folder beside the program.
include(GNUInstallDirs)

set(private_libraries lib/slicepack)
cmake_path(RELATIVE_PATH private_libraries BASE_DIRECTORY ${CMAKE_INSTALL_BINDIR}
           OUTPUT_VARIABLE libraries_from_program)
set_target_properties(slicepack PROPERTIES INSTALL_RPATH "$ORIGIN/${libraries_from_program}"
                                           INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
install(TARGETS slicepack RUNTIME_DEPENDENCY_SET libraries)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION ${private_libraries}
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv)\\.so"
        POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/")

# kubectl finds plugins by this name.
install(CODE "set(bindir \"${CMAKE_INSTALL_BINDIR}\")")
install(CODE [[
  set(plugin "${CMAKE_INSTALL_PREFIX}/${bindir}/kubectl-slicepack")
  message(STATUS "Installing: $ENV{DESTDIR}${plugin}")
  file(CREATE_LINK slicepack "$ENV{DESTDIR}${plugin}" SYMBOLIC)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${plugin}")
]])

install(DIRECTORY charts config manifests DESTINATION ${CMAKE_INSTALL_DATADIR}/slicepack)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
