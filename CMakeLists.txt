cmake_minimum_required(VERSION 3.20)
project(clcache VERSION 1.0.0 DESCRIPTION "Offline OpenCL kernel compiler and binary cache" LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(CLCACHE_TESTS "Build the tests and benchmarks" OFF)
option(CLCACHE_WERROR "Treat warnings as errors" OFF)
set(CLCACHE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(top_level AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CLCACHE_DEPS REQUIRED IMPORTED_TARGET lmdb libxxhash)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree is laid out like an installation, so the tool finds its parts the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 CL_TARGET_OPENCL_VERSION=300
    CL_USE_DEPRECATED_OPENCL_1_2_APIS CLCACHE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>" $<$<BOOL:${CLCACHE_WERROR}>:-Werror>)
# Older compilers only warn about these, and base/list.h counts on them to refuse an item of the wrong type.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Werror=incompatible-pointer-types;-Werror=int-conversion>")
if(CLCACHE_SANITIZE)
    add_compile_options(-fsanitize=${CLCACHE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${CLCACHE_SANITIZE})
endif()

add_subdirectory(libclcache)
add_subdirectory(clcc)
include(libclcache/cmake/clcc_add_kernels.cmake)
include(libclcache/cmake/package.cmake)
if(CLCACHE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
