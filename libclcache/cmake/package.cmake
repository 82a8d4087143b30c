# What an installation needs besides its binaries. Every path in it is relative, so that it can be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/clcache)

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/clcache.pc.in clcache.pc @ONLY)
write_basic_package_version_file(clcacheConfigVersion.cmake COMPATIBILITY SameMajorVersion)

install(FILES ${PROJECT_BINARY_DIR}/clcache.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(EXPORT clcache NAMESPACE clcache:: FILE clcacheTargets.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_LIST_DIR}/clcacheConfig.cmake ${CMAKE_CURRENT_LIST_DIR}/clcc_add_kernels.cmake
    ${PROJECT_BINARY_DIR}/clcacheConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY kernels DESTINATION ${CMAKE_INSTALL_DATADIR}/clcache)
install(DIRECTORY docs/man/ TYPE MAN)
# The manual keeps the tree's layout, so that its links work.
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN man EXCLUDE)
install(DIRECTORY libclcache/include DESTINATION ${CMAKE_INSTALL_DOCDIR}/libclcache)
install(FILES libclcache/driver/vendors.c DESTINATION ${CMAKE_INSTALL_DOCDIR}/libclcache/driver)

if(top_level)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_NAME clcc)
    set(CPACK_PACKAGE_CONTACT "The clcc maintainers")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 | libcurl4t64") # The tool loads it only for a remote.
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd, ocl-icd-opencl-dev | opencl-dev, liblmdb-dev, libxxhash-dev")
    set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/check_package_tools.cmake)
    include(CPack)
endif()
