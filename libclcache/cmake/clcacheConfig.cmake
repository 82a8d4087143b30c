include(CMakeFindDependencyMacro)
find_dependency(OpenCL)
include("${CMAKE_CURRENT_LIST_DIR}/clcacheTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/clcc_add_kernels.cmake")
