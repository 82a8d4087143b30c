cmake_minimum_required(VERSION 3.20)
project(scale LANGUAGES C)

# With -DCLCC_GIT_URL=..., clcc is built as part of this project.
if(CLCC_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(clcache GIT_REPOSITORY ${CLCC_GIT_URL} GIT_TAG main)
    FetchContent_MakeAvailable(clcache)
else()
    find_package(clcache 1 REQUIRED)
endif()

add_executable(scale scale.c)
target_link_libraries(scale PRIVATE clcache::clcache)

clcc_add_kernels(scale_kernels SOURCES scale.cl)
