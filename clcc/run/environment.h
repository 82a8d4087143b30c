/* The environment in which an application meets the layer. These functions exit when they cannot do their
 * job. */
#ifndef CLCC_RUN_ENVIRONMENT_H
#define CLCC_RUN_ENVIRONMENT_H

#include "base/buffer.h"

typedef struct {
    buffer layer;
    buffer loader; /* to put before the others; empty when there is no need, or no such loader */
    buffer unfit;  /* a loader without layers that the application would get otherwise; empty as a rule */
} app_environment;

/* `loader` is the user's choice, or NULL. */
void environment_find(app_environment *self, const char *loader);
void environment_free(app_environment *self);

/* Changes this process's environment, to be the application's. `folder` is private, and may be NULL. */
void environment_apply(const app_environment *self, const char *folder);

/* Points drivers that have nowhere to write at a private folder, for this process and its children. */
void environment_give_scratch(const char *folder);

#endif
