file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(clcache_layer MODULE ${sources})
add_dependencies(clcache_layer clcache_internal)
target_include_directories(clcache_layer PRIVATE .. ../include ${OpenCL_INCLUDE_DIRS})

# The archive by its path, which leaves out the loader that the target would bring: see loader.c.
target_link_libraries(clcache_layer PRIVATE
    $<TARGET_FILE:clcache_internal> PkgConfig::CLCACHE_DEPS Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(clcache_layer PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
if(NOT CLCACHE_SANITIZE)
    target_link_options(clcache_layer PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(clcache_layer PROPERTIES LINK_DEPENDS $<TARGET_FILE:clcache_internal>)

install(TARGETS clcache_layer LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
