/* A client of CLBlast: multiplies matrices of each size that it is given, and prints a digest of the product.
 * It knows nothing of the cache. */
#include "base/digest.h"
#include "cli/command.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

typedef int sgemm(int layout, int transpose_a, int transpose_b, size_t m, size_t n, size_t k, float alpha,
                  cl_mem a, size_t a_offset, size_t lda, cl_mem b, size_t b_offset, size_t ldb, float beta,
                  cl_mem c, size_t c_offset, size_t ldc, cl_command_queue *queue, cl_event *event);

static int multiply(sgemm *function, cl_context context, cl_command_queue queue, size_t n)
{
    size_t size = n * n * sizeof(float);
    float *numbers = must(malloc(size));
    for (size_t i = 0; i < n * n; i++)
        numbers[i] = (float)(i % 7);
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, numbers, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, numbers, NULL);
    int error = function(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, n, n, n, 1, in, 0, n, in, 0, n, 0, out, 0, n,
                         &queue, NULL);
    if (!error)
        error = clEnqueueReadBuffer(queue, out, CL_TRUE, 0, size, numbers, 0, NULL, NULL);
    printf("%zu %g %s\n", n, numbers[0], digest_to_hex(digest_of((span){(const char *)numbers, size})).text);
    clReleaseMemObject(in);
    clReleaseMemObject(out);
    free(numbers);
    return error;
}

int main(int argc, char **argv)
{
    void *library = dlopen("libclblast.so.1", RTLD_NOW);
    void *symbol = library ? dlsym(library, "CLBlastSgemm") : NULL;
    sgemm *function;
    memcpy(&function, &symbol, sizeof function);
    cl_platform_id platform;
    cl_device_id device;
    if (!symbol || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return complain(EXIT_UNAVAILABLE, "there is no CLBlast or no device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    int error = 0;
    for (int i = 1; !error && i < argc; i++)
        error = multiply(function, context, queue, strtoul(argv[i], NULL, 10));
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return error ? complain(EXIT_FAILED, "CLBlast answered %d", error) : EXIT_DONE;
}
