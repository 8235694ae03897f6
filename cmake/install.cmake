# `cmake --install` gives a tree that can be moved, and that needs only the system's libraries: the
# others are copied to a private folder beside the program.

# CMake's own way to change the search path pads the built program's with empty entries, which mean
# the working directory, and keeps what the compiler added. So link with both, and cut it below.
set_target_properties(slicepack PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/slicepack"
                      INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS slicepack RUNTIME_DEPENDENCY_SET libraries RUNTIME DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/slicepack
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv)\\.so"
        POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/")
install(CODE [[
  set(bin "${CMAKE_INSTALL_PREFIX}/bin")
  file(RPATH_SET FILE "$ENV{DESTDIR}${bin}/slicepack" NEW_RPATH "$ORIGIN/../lib/slicepack")
  # kubectl finds a plugin, and its shell completion, by these names.
  foreach(link kubectl-slicepack kubectl_complete-slicepack)
    message(STATUS "Installing: $ENV{DESTDIR}${bin}/${link}")
    file(CREATE_LINK slicepack "$ENV{DESTDIR}${bin}/${link}" SYMBOLIC)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${bin}/${link}")
  endforeach()
]])

install(DIRECTORY charts config manifests DESTINATION share/slicepack)
install(DIRECTORY docs DESTINATION share/doc/slicepack)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/slicepack OPTIONAL)
