file(GLOB sources CONFIGURE_DEPENDS base/*.c recipe/*.c driver/*.c driver/pocl/*.c driver/nvidia/*.c
    driver/intel/*.c driver/amd/*.c store/*.c worker/*.c cache/*.c gemm/*.c)
set(dependencies OpenCL::OpenCL PkgConfig::CLCACHE_DEPS Threads::Threads m ${CMAKE_DL_LIBS})

# The matmul kernels are embedded.
file(GLOB kernels CONFIGURE_DEPENDS ../kernels/*.cl ../kernels/*.h)
add_custom_command(OUTPUT kernels.inc
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=kernels.inc "-DFILES=${kernels}" -P ${CMAKE_CURRENT_SOURCE_DIR}/gemm/embed.cmake
    DEPENDS ${kernels} gemm/embed.cmake VERBATIM)

add_library(clcache_objects OBJECT ${sources} kernels.inc)
target_include_directories(clcache_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(clcache_objects PUBLIC . include)
target_link_libraries(clcache_objects PUBLIC ${dependencies})

# The worker is found from the place of the library or the tool, so an installation can be moved.
file(RELATIVE_PATH libraries_from_tool ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(worker/spawn.c PROPERTIES COMPILE_DEFINITIONS
    "LIBRARIES_FROM_TOOL=\"${libraries_from_tool}\";INSTALLED_LIBRARIES=\"${CMAKE_INSTALL_FULL_LIBDIR}\"")

# With every internal symbol, for the tool, the layer and the unit tests. Not installed.
add_library(clcache_internal STATIC)
target_link_libraries(clcache_internal PUBLIC clcache_objects)

add_library(clcache SHARED $<TARGET_OBJECTS:clcache_objects>)
set_target_properties(clcache PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(clcache PUBLIC OpenCL::OpenCL PRIVATE ${dependencies})

# One object with its internal symbols made local, so that they cannot clash with an application's.
add_custom_command(OUTPUT clcache.o
    COMMAND ${CMAKE_LINKER} -r -o clcache.o $<TARGET_OBJECTS:clcache_objects>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden clcache.o
    DEPENDS clcache_objects $<TARGET_OBJECTS:clcache_objects>
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(clcache_static STATIC clcache.o)
set_target_properties(clcache_static PROPERTIES OUTPUT_NAME clcache LINKER_LANGUAGE C)
target_link_libraries(clcache_static INTERFACE OpenCL::OpenCL ${CLCACHE_DEPS_LINK_LIBRARIES} pthread m ${CMAKE_DL_LIBS})

foreach(library clcache clcache_static)
    add_library(clcache::${library} ALIAS ${library})
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

# Links the archive by its path, which leaves out the loader that the target would bring: see driver/direct.
function(link_without_loader target)
    add_dependencies(${target} clcache_internal)
    target_sources(${target} PRIVATE ../driver/direct/calls.c)
    target_include_directories(${target} PRIVATE .. ../include ${OpenCL_INCLUDE_DIRS})
    target_link_libraries(${target} PRIVATE
        $<TARGET_FILE:clcache_internal> PkgConfig::CLCACHE_DEPS Threads::Threads m ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES LINK_DEPENDS $<TARGET_FILE:clcache_internal>)
endfunction()

add_subdirectory(worker)
add_subdirectory(layer)
add_dependencies(clcache clcache_worker)

install(TARGETS clcache clcache_static EXPORT clcache)
install(DIRECTORY include/ TYPE INCLUDE)
