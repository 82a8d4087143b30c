/* The environment in which an application meets the layer. These functions exit when they cannot do their
 * job. */
#ifndef CLCC_LAYERING_H
#define CLCC_LAYERING_H

#include "base/buffer.h"

typedef struct {
    buffer layer;
    buffer loader; /* to put before the others; empty when there is no need, or no such loader */
    buffer unfit;  /* a loader without layers that the application would get otherwise; empty as a rule */
} layering;

/* `loader` is the user's choice, or NULL. */
void layering_find(layering *self, const char *loader);
void layering_free(layering *self);

/* Changes this process's environment, to be the application's. `folder` is private, and may be NULL. */
void layering_apply(const layering *self, const char *folder);

/* Points drivers that have nowhere to write at a private folder, for this process and its children. */
void layering_give_scratch(const char *folder);

#endif
