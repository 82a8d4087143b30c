# clcc_add_kernels(<name> SOURCES <file or folder>...
#                  [TARGETS <target>...] [DEVICE <which>] [BUNDLE <file>] [EMBED <cmake-target>]
#                  [CACHE <folder>] [OPTIONS <string>]
#                  [INCLUDE_DIRECTORIES <folder>...] [DEFINITIONS <name[=value]>...]
#                  [LOCAL_SIZES <[kernel=]x[,y[,z]]>...])
#
# Adds a target, built by default, that compiles the sources for the devices of this machine, or for TARGETS such as
# sm_90. The machine code goes into the cache. BUNDLE also writes it to a file. EMBED also links it, with the sources
# and their headers, into an executable or a library, where clcache_build_file() finds it by its path in SOURCES.
#
# The target runs again when a source, a header or a manifest changes, and when what it made is gone or does not fit
# the devices. Relative paths start at the current source folder, and BUNDLE and CACHE at the current build folder.
cmake_policy(VERSION 3.20)

function(clcc_add_kernels name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DEVICE;CACHE;OPTIONS;BUNDLE;EMBED"
        "SOURCES;TARGETS;INCLUDE_DIRECTORIES;DEFINITIONS;LOCAL_SIZES")
    if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "usage: clcc_add_kernels(<name> SOURCES <file or folder>... [DEVICE <which>] ...)")
    endif()
    if("BUNDLE" IN_LIST arg_KEYWORDS_MISSING_VALUES OR "EMBED" IN_LIST arg_KEYWORDS_MISSING_VALUES)
        message(FATAL_ERROR "clcc_add_kernels(${name}): BUNDLE wants a file, and EMBED a target")
    endif()
    if(DEFINED arg_EMBED AND NOT TARGET "${arg_EMBED}")
        message(FATAL_ERROR "clcc_add_kernels(${name}): there is no target ${arg_EMBED} to embed in; add it first")
    endif()

    # What to compile.
    if(NOT DEFINED arg_BUNDLE AND NOT DEFINED arg_EMBED)
        foreach(paths arg_INCLUDE_DIRECTORIES arg_SOURCES)
            list(TRANSFORM ${paths} PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" REGEX "^[^/]")
        endforeach()
    endif()
    list(TRANSFORM arg_DEFINITIONS PREPEND "-D")
    list(TRANSFORM arg_INCLUDE_DIRECTORIES PREPEND "-I")
    list(TRANSFORM arg_LOCAL_SIZES PREPEND "--local-size=")
    set(arguments --quiet ${arg_DEFINITIONS} ${arg_INCLUDE_DIRECTORIES} ${arg_LOCAL_SIZES})
    if(arg_TARGETS)
        list(JOIN arg_TARGETS "," targets)
        list(APPEND arguments "--target=${targets}")
    endif()
    if(DEFINED arg_DEVICE)
        list(APPEND arguments "--device=${arg_DEVICE}")
    endif()
    if(DEFINED arg_OPTIONS)
        list(APPEND arguments "--options=${arg_OPTIONS}")
    endif()
    list(APPEND arguments ${arg_SOURCES})
    set(cache)
    if(DEFINED arg_CACHE)
        cmake_path(ABSOLUTE_PATH arg_CACHE BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
        set(cache "--cache=${arg_CACHE}")
    endif()

    # Where it goes.
    set(stem "${CMAKE_CURRENT_BINARY_DIR}/${name}")
    set(bundle "${stem}.code.bundle")
    if(DEFINED arg_BUNDLE)
        cmake_path(ABSOLUTE_PATH arg_BUNDLE BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" OUTPUT_VARIABLE bundle)
    endif()
    cmake_path(GET bundle PARENT_PATH bundle_folder)
    set(commands_before)
    set(commands_after)
    if(DEFINED arg_EMBED)
        if(CMAKE_C_COMPILER_LOADED)
            set(outputs "${stem}.embedded.c" "${bundle}")
        else()
            set(outputs "${stem}.embedded.cpp" "${bundle}")
        endif()
        list(GET outputs 0 c_file)
        string(MAKE_C_IDENTIFIER "clcc_kernels_${name}" symbol)
        set(command embed -C "${CMAKE_CURRENT_SOURCE_DIR}" -o "${c_file}" --bundle "${bundle}" --symbol ${symbol})
        target_sources(${arg_EMBED} PRIVATE "${c_file}")
        set_source_files_properties("${c_file}" TARGET_DIRECTORY ${arg_EMBED} PROPERTIES
            GENERATED ON SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
        # No code refers to the generated file. So a linker would not take it from a static library, and would drop a
        # shared library that holds nothing else.
        get_target_property(type ${arg_EMBED} TYPE)
        if(type MATCHES "STATIC_LIBRARY|OBJECT_LIBRARY")
            target_link_options(${arg_EMBED} INTERFACE "LINKER:--undefined=${symbol}")
        elseif(type STREQUAL "SHARED_LIBRARY")
            target_link_options(${arg_EMBED} INTERFACE "LINKER:--no-as-needed")
        endif()
    elseif(DEFINED arg_BUNDLE)
        set(outputs "${bundle}")
        set(command bundle -C "${CMAKE_CURRENT_SOURCE_DIR}" -o "${bundle}")
    else()
        set(outputs "${stem}.stamp")
        set(command build)
        set(commands_after COMMAND "${CMAKE_COMMAND}" -E touch "${stem}.stamp")
    endif()

    # No file's date tells that a cache was cleared or a driver was changed. So every build first runs
    # `clcc build --require-cached`, which compiles nothing, and touches the .lacking file if code is missing; that makes
    # the real command run. A bundle is checked by itself, with an empty cache. If there is no device to check it for
    # (status 3), it is left as it is.
    set(check $<TARGET_FILE:clcache::clcc> build --require-cached ${arguments})
    if(commands_after)
        set(is_up_to_date "[ $status = 0 ]")
        list(APPEND check ${cache})
    else()
        set(is_up_to_date "[ $status = 0 -o $status = 3 ]")
        set(check CLCACHE_REMOTE= "CLCACHE_BUNDLES=${bundle}" ${check} "--cache=${stem}.no-cache")
        set(commands_before COMMAND "${CMAKE_COMMAND}" -E make_directory "${bundle_folder}")
    endif()
    add_custom_target(${name}_check
        COMMAND sh -c "env \"$@\" >/dev/null 2>&1; status=$?; ${is_up_to_date} && test -e \"$0\" || touch \"$0\""
            "${stem}.lacking" ${check}
        BYPRODUCTS "${stem}.lacking"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        COMMENT "Checking the kernels of ${name}"
        VERBATIM)

    list(GET outputs 0 first_output)
    add_custom_command(OUTPUT ${outputs}
        ${commands_before}
        COMMAND clcache::clcc ${command} ${arguments} ${cache} --depfile "${stem}.d" --depfile-target "${first_output}"
        ${commands_after}
        DEPENDS clcache::clcc "${stem}.lacking"
        DEPFILE "${stem}.d"
        COMMENT "Compiling the OpenCL kernels of ${name}"
        VERBATIM)
    add_custom_target(${name} ALL DEPENDS ${outputs})
    add_dependencies(${name} ${name}_check)
    if(DEFINED arg_EMBED)
        add_dependencies(${arg_EMBED} ${name})
    endif()
endfunction()
