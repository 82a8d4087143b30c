# Without these programs, cpack would make a package that does not depend on the libraries that it needs.
foreach(tool dpkg-shlibdeps file)
    find_program(${tool}_path ${tool})
    if(NOT ${tool}_path)
        message(FATAL_ERROR "Making the package needs ${tool}; install Debian's dpkg-dev and file")
    endif()
endforeach()
