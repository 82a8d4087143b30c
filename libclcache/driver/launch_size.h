/* A launch size is what PoCL compiles a kernel for: a local size, whether the global offset is zero, and
 * whether the grid is large. A set of launch sizes is text, a line each, as in "blur=8,8,1", "*=64,1,1 large
 * offset", "blur=auto 1920,1080,1 units 8" or "blur=any failed 600". */
#ifndef DRIVER_LAUNCH_SIZE_H
#define DRIVER_LAUNCH_SIZE_H

#include "base/table.h"

/* From this many work-items along the first or the second dimension, a grid is large. */
enum { LARGE_GRID = 65535 };

/* Why an entry has no code for a launch size. When two sets merge, no mark wins, and else the later of these.
 */
typedef enum {
    LAUNCH_SIZE_UNMARKED,
    LAUNCH_SIZE_WANTED,  /* an application launched it, and nothing has compiled it yet */
    LAUNCH_SIZE_SKIPPED, /* a manifest left the kernel out */
    LAUNCH_SIZE_FAILED
} launch_size_mark;

typedef struct {
    span kernel;    /* "*" for every kernel */
    size_t size[3]; /* the local size, or when `automatic` the global one; zeros for size-independent code */
    bool automatic; /* the launch leaves the local size to the driver */
    size_t units;   /* the compute units that the driver chose it for; 0 before there is a device */
    bool large;
    bool offset; /* the global offset is not zero */
    launch_size_mark mark;
    size_t seconds; /* the time limit that a failed one passed; 0 when it failed in another way */
} launch_size;

void launch_sizes_add(buffer *set, launch_size added);

/* Takes the next launch size off the front of *rest, passing over malformed lines. */
bool launch_sizes_next(span *rest, launch_size *out);

/* Adds each launch size that the set lacks, and keeps the winning mark of each that it has. */
void launch_sizes_merge(buffer *set, span more);

/* A table for finding a set's launch sizes. launch_sizes_find() ignores the mark of *wanted, and gives it the
 * set's. */
void launch_sizes_index(span set, table *index);
bool launch_sizes_find(const table *index, launch_size *wanted);

/* Adds "[KERNEL=]X[,Y[,Z]]", for small and large grids; false when it is not of that form. */
bool launch_sizes_add_local(buffer *set, span text);

/* Appends a launch size in words, such as "blur at the local size 8,8,1". */
void launch_size_describe(launch_size each, buffer *out);

/* All but the kernel, from the arguments of clEnqueueNDRangeKernel; false for a launch of nothing. */
static inline bool launch_size_of(unsigned dimensions, const size_t *offset, const size_t *global,
                                  const size_t *local, launch_size *out)
{
    *out = (launch_size){.size = {1, 1, 1}, .automatic = !local};
    for (unsigned i = 0; i < dimensions && i < 3; i++) {
        out->size[i] = local ? local[i] : global[i];
        out->large |= i < 2 && global[i] >= LARGE_GRID;
        out->offset |= offset && offset[i] != 0;
        if (out->size[i] == 0 || global[i] == 0)
            return false;
    }
    return true;
}

/* Takes up to three positive numbers, `separator` apart, off the front of *text. The others become 1. */
bool launch_size_take(span *text, char separator, size_t size[3]);

#endif
