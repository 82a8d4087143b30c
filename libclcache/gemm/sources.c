#include "gemm/sources.h"

#include "base/buffer.h"

#include <string.h>

static const clcache_input files[] = {
#include "kernels.inc"
};

clcache_request sources_request(const char *file, const char *options)
{
    clcache_request request = {.headers = files, .num_headers = LENGTH(files), .options = options};
    for (size_t i = 0; i < LENGTH(files); i++) {
        if (strcmp(files[i].name, file) == 0) {
            request.inputs = &files[i];
            request.num_inputs = 1;
        }
    }
    return request;
}
