pkg_check_modules(CLCC_DEPS REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(CURL REQUIRED libcurl>=7.88) # Headers only: see curl.h.

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)

# Apart from main, so that unit tests can link it.
add_library(clcc_internal STATIC ${sources})
target_include_directories(clcc_internal PUBLIC . ${CURL_INCLUDE_DIRS})
target_link_libraries(clcc_internal PUBLIC clcache_internal PkgConfig::CLCC_DEPS m)

add_executable(clcc main.c)
add_executable(clcache::clcc ALIAS clcc)
target_link_libraries(clcc PRIVATE clcc_internal)
install(TARGETS clcc EXPORT clcache)
