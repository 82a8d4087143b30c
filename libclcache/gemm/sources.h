/* The files of kernels/, as they were when the library was built. */
#ifndef GEMM_SOURCES_H
#define GEMM_SOURCES_H

#include "clcache.h"

/* A request for one of them. It has the same key as the file on disk with the same options. */
clcache_request sources_request(const char *file, const char *options);

#endif
