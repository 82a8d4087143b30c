# clcc_add_kernels(<name> SOURCES <file or folder>...
#                  [DEVICE <which>] [CACHE <folder>] [OPTIONS <string>]
#                  [INCLUDE_DIRECTORIES <folder>...] [DEFINITIONS <name[=value]>...]
#                  [LOCAL_SIZES <[kernel=]x[,y[,z]]>...])
#
# Adds a target, built by default, that runs `clcc build`. It runs again when a source, a header or a manifest
# changes. Relative paths start at the current source folder, and CACHE at the current build folder.
cmake_policy(VERSION 3.20)

function(clcc_add_kernels name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DEVICE;CACHE;OPTIONS"
        "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;LOCAL_SIZES")
    if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "usage: clcc_add_kernels(<name> SOURCES <file or folder>... [DEVICE <which>] ...)")
    endif()

    list(TRANSFORM arg_DEFINITIONS PREPEND "-D")
    list(TRANSFORM arg_LOCAL_SIZES PREPEND "--local-size=")
    set(arguments ${arg_DEFINITIONS} ${arg_LOCAL_SIZES})
    if(DEFINED arg_DEVICE)
        list(APPEND arguments "--device=${arg_DEVICE}")
    endif()
    if(DEFINED arg_CACHE)
        list(APPEND arguments "--cache=${arg_CACHE}")
    endif()
    if(DEFINED arg_OPTIONS)
        list(APPEND arguments "--options=${arg_OPTIONS}")
    endif()
    foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
        cmake_path(ABSOLUTE_PATH folder)
        list(APPEND arguments "-I${folder}")
    endforeach()
    foreach(source IN LISTS arg_SOURCES)
        cmake_path(ABSOLUTE_PATH source)
        list(APPEND arguments "${source}")
    endforeach()

    set(stamp "${CMAKE_CURRENT_BINARY_DIR}/${name}.stamp")
    add_custom_command(OUTPUT "${stamp}"
        COMMAND clcache::clcc build ${arguments} --quiet --depfile "${stamp}.d" --depfile-target "${stamp}"
        COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
        DEPENDS clcache::clcc
        DEPFILE "${stamp}.d"
        COMMENT "Compiling the OpenCL kernels of ${name}"
        VERBATIM)
    add_custom_target(${name} ALL DEPENDS "${stamp}")
endfunction()
