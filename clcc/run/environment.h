/* Sets up an application's environment so that it loads our OpenCL layer. That takes a loader (libOpenCL.so)
 * which supports layers, and CUDA's does not. These functions exit when they cannot do their job. */
#ifndef CLCC_RUN_ENVIRONMENT_H
#define CLCC_RUN_ENVIRONMENT_H

#include "base/buffer.h"

typedef struct {
    buffer layer;
    buffer loader; /* the loader to put first on the library path; empty if none is needed or found */
    buffer layerless_loader; /* one that the application would get otherwise; usually empty */
} app_environment;

/* `loader` is the user's choice, or NULL. */
void environment_find(app_environment *self, const char *loader);
void environment_free(app_environment *self);

/* Changes this process's environment, to be the application's. `folder` is private, and may be NULL. */
void environment_apply(const app_environment *self, const char *folder);

/* For each driver that has nowhere to write, sets its variable to a folder below `folder`. This holds for
 * this process and its children. */
void environment_give_scratch(const char *folder);

#endif
