pkg_check_modules(CLCC_DEPS REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(CURL REQUIRED libcurl>=7.75) # Headers only: see remote/curl.h.

file(GLOB sources CONFIGURE_DEPENDS */*.c ../libclcache/driver/inspect/*.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/cli/main.c)

# Apart from main, so that unit tests can link it.
add_library(clcc_internal STATIC ${sources})
target_include_directories(clcc_internal PUBLIC . ${CURL_INCLUDE_DIRS})
target_link_libraries(clcc_internal PUBLIC clcache_internal PkgConfig::CLCC_DEPS m)

# The tool finds the layer from its own place, so an installation can be moved.
file(RELATIVE_PATH layer ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/libclcache_layer.so)
get_filename_component(loader_folder ${OpenCL_LIBRARY} DIRECTORY)
set_source_files_properties(run/environment.c PROPERTIES
    COMPILE_DEFINITIONS "LAYER_FROM_TOOL=\"${layer}\";LOADER_FOLDER=\"${loader_folder}\"")

add_executable(clcc cli/main.c)
add_dependencies(clcc clcache_layer)
add_executable(clcache::clcc ALIAS clcc)
target_link_libraries(clcc PRIVATE clcc_internal)
install(TARGETS clcc EXPORT clcache)

# For editors and shells. The tool writes the completion scripts, so a cross build has none. Nor has one for
# ThreadSanitizer, whose programs do not start on every system.
install(FILES clcc.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/clcache COMPONENT editing)
if(NOT CMAKE_CROSSCOMPILING AND NOT CLCACHE_SANITIZE MATCHES thread)
    add_custom_command(TARGET clcc POST_BUILD
        COMMAND clcc completion bash >completion.bash
        COMMAND clcc completion zsh >completion.zsh
        BYPRODUCTS completion.bash completion.zsh)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/completion.bash RENAME clcc
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT editing)
    foreach(folder site-functions vendor-completions) # Under /usr, Debian's zsh reads only the second.
        install(FILES ${CMAKE_CURRENT_BINARY_DIR}/completion.zsh RENAME _clcc
            DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} COMPONENT editing)
    endforeach()
endif()
