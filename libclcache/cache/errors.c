/* The public calls that return static text: the description of each error code, and the version. */
#include "base/buffer.h"
#include "clcache_gemm.h"

#include <CL/cl_ext.h>

#define NAMED(code) \
    {               \
        code, #code \
    }

static const struct {
    int code;
    const char *text;
} errors[] = {
    {0, "success"},
    {CLCACHE_INVALID_ARGUMENT, "an argument is invalid"},
    {CLCACHE_UNREADABLE, "a file cannot be read"},
    {CLCACHE_NOT_TEXT, "a source is not 8-bit text"},
    {CLCACHE_TOO_LARGE, "an input is past a limit"},
    {CLCACHE_NOT_CACHED, "not in the cache"},
    {CLCACHE_NOT_STORED, "the cache did not take it"},
    {CLCACHE_UNSUPPORTED, "the device does not support it"},
    {CLCACHE_INVALID_GEMM, "argument gemm is NULL"},
    {CLCACHE_INVALID_LAYOUT, "argument layout is neither CLCACHE_ROW_MAJOR nor CLCACHE_COL_MAJOR"},
    {CLCACHE_INVALID_TRANS_A, "argument trans_a is neither CLCACHE_NO_TRANS nor CLCACHE_TRANS"},
    {CLCACHE_INVALID_TRANS_B, "argument trans_b is neither CLCACHE_NO_TRANS nor CLCACHE_TRANS"},
    {CLCACHE_INVALID_LDA, "argument lda is less than the length of a stored row or column of A"},
    {CLCACHE_INVALID_LDB, "argument ldb is less than the length of a stored row or column of B"},
    {CLCACHE_INVALID_LDC, "argument ldc is less than the length of a stored row or column of C"},
    {CLCACHE_INVALID_A, "argument a is not a readable buffer of the queue's context"},
    {CLCACHE_INVALID_B, "argument b is not a readable buffer of the queue's context"},
    {CLCACHE_INVALID_C, "argument c is not a writable buffer of the queue's context"},
    {CLCACHE_A_TOO_SMALL, "buffer a is too small for the sizes, a_offset, lda and the batch"},
    {CLCACHE_B_TOO_SMALL, "buffer b is too small for the sizes, b_offset, ldb and the batch"},
    {CLCACHE_C_TOO_SMALL, "buffer c is too small for the sizes, c_offset, ldc and the batch"},
    {CLCACHE_INVALID_C_STRIDE, "argument c_stride makes the results of the batch overlap"},
    NAMED(CL_DEVICE_NOT_FOUND),
    NAMED(CL_DEVICE_NOT_AVAILABLE),
    NAMED(CL_COMPILER_NOT_AVAILABLE),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    NAMED(CL_MEM_COPY_OVERLAP),
    NAMED(CL_IMAGE_FORMAT_MISMATCH),
    NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_MAP_FAILURE),
    NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_COMPILE_PROGRAM_FAILURE),
    NAMED(CL_LINKER_NOT_AVAILABLE),
    NAMED(CL_LINK_PROGRAM_FAILURE),
    NAMED(CL_DEVICE_PARTITION_FAILED),
    NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
    NAMED(CL_INVALID_VALUE),
    NAMED(CL_INVALID_DEVICE_TYPE),
    NAMED(CL_INVALID_PLATFORM),
    NAMED(CL_INVALID_DEVICE),
    NAMED(CL_INVALID_CONTEXT),
    NAMED(CL_INVALID_QUEUE_PROPERTIES),
    NAMED(CL_INVALID_COMMAND_QUEUE),
    NAMED(CL_INVALID_HOST_PTR),
    NAMED(CL_INVALID_MEM_OBJECT),
    NAMED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    NAMED(CL_INVALID_IMAGE_SIZE),
    NAMED(CL_INVALID_SAMPLER),
    NAMED(CL_INVALID_BINARY),
    NAMED(CL_INVALID_BUILD_OPTIONS),
    NAMED(CL_INVALID_PROGRAM),
    NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    NAMED(CL_INVALID_KERNEL_NAME),
    NAMED(CL_INVALID_KERNEL_DEFINITION),
    NAMED(CL_INVALID_KERNEL),
    NAMED(CL_INVALID_ARG_INDEX),
    NAMED(CL_INVALID_ARG_VALUE),
    NAMED(CL_INVALID_ARG_SIZE),
    NAMED(CL_INVALID_KERNEL_ARGS),
    NAMED(CL_INVALID_WORK_DIMENSION),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_WORK_ITEM_SIZE),
    NAMED(CL_INVALID_GLOBAL_OFFSET),
    NAMED(CL_INVALID_EVENT_WAIT_LIST),
    NAMED(CL_INVALID_EVENT),
    NAMED(CL_INVALID_OPERATION),
    NAMED(CL_INVALID_GL_OBJECT),
    NAMED(CL_INVALID_BUFFER_SIZE),
    NAMED(CL_INVALID_MIP_LEVEL),
    NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    NAMED(CL_INVALID_PROPERTY),
    NAMED(CL_INVALID_IMAGE_DESCRIPTOR),
    NAMED(CL_INVALID_COMPILER_OPTIONS),
    NAMED(CL_INVALID_LINKER_OPTIONS),
    NAMED(CL_INVALID_DEVICE_PARTITION_COUNT),
    NAMED(CL_INVALID_PIPE_SIZE),
    NAMED(CL_INVALID_DEVICE_QUEUE),
    NAMED(CL_INVALID_SPEC_ID),
    NAMED(CL_MAX_SIZE_RESTRICTION_EXCEEDED),
    NAMED(CL_PLATFORM_NOT_FOUND_KHR),
};

const char *clcache_strerror(int error)
{
    for (size_t i = 0; i < LENGTH(errors); i++)
        if (errors[i].code == error)
            return errors[i].text;
    return "an error of the driver's own";
}

const char *clcache_version(void)
{
    return CLCACHE_VERSION;
}
