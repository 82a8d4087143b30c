file(GLOB sources CONFIGURE_DEPENDS program/*.c)
add_executable(clcache_worker ${sources})
set_target_properties(clcache_worker PROPERTIES
    OUTPUT_NAME clcache-worker RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
link_without_loader(clcache_worker)
install(TARGETS clcache_worker RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})
