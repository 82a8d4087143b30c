/* The files of kernels/, which the build embeds in the library. */
#ifndef GEMM_SOURCES_H
#define GEMM_SOURCES_H

#include "clcache.h"

/* Makes the request to build one of those files. Its key is that of the same file on disk with the same
 * options. For any other name, the request has no inputs. */
clcache_request sources_request(const char *file, const char *options);

#endif
