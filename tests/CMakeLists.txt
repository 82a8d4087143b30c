# Files are found by their place:
#   unit/test_*.c          cmocka programs, each linked with the other files of unit/
#   FOLDER/test_*.py       black-box suites, run by pytest
#   FOLDER/programs/*.c    programs that those suites and the benchmarks run, built into tests/bin
#   FOLDER/programs/NAME/  the same for a program of several files, one of which is main.c
#   FOLDER/layers/*.c      loader layers for them, built there too
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

# The programs here hold the library's code, which looks for its worker beside them.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/clcache-worker ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/clcache-worker SYMBOLIC)

file(GLOB support CONFIGURE_DEPENDS unit/*.c)
list(FILTER support EXCLUDE REGEX "/test_[^/]*$")
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC clcc_internal PkgConfig::CMOCKA)

file(GLOB programs CONFIGURE_DEPENDS unit/test_*.c */programs/*.c)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    if(name MATCHES "^test_(.*)")
        add_test(NAME unit/${CMAKE_MATCH_1} COMMAND ${name})
        set_tests_properties(unit/${CMAKE_MATCH_1} PROPERTIES TIMEOUT 900)
    endif()
endforeach()

file(GLOB mains CONFIGURE_DEPENDS */programs/*/main.c)
foreach(main ${mains})
    get_filename_component(folder ${main} DIRECTORY)
    get_filename_component(name ${folder} NAME)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE test_support)
endforeach()

# A shared library that `clcc embed` made can then register its kernels with this program.
set_target_properties(app PROPERTIES ENABLE_EXPORTS ON)

file(GLOB layers CONFIGURE_DEPENDS */layers/*.c)
foreach(source ${layers})
    get_filename_component(name ${source} NAME_WE)
    add_library(${name} MODULE ${source})
    target_include_directories(${name} PRIVATE . ${OpenCL_INCLUDE_DIRS})
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(suite ${suites})
    string(REGEX REPLACE "test_(.*)\\.py" "\\1" name ${suite})
    add_test(NAME ${name} COMMAND ${PYTEST} ${CMAKE_CURRENT_SOURCE_DIR}/${suite})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
        "CLCC_BUILD=${PROJECT_BINARY_DIR};CLCC_SANITIZE=${CLCACHE_SANITIZE};PYTHONDONTWRITEBYTECODE=1")
endforeach()
