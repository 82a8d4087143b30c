/* A shape is what PoCL compiles a kernel for: a local size, whether the global offset is zero, and whether
 * the grid is large. A set of shapes is text, a line each, as in "blur=8,8,1", "*=64,1,1 large offset",
 * "blur=auto 1920,1080,1 units 8" or "blur=any failed 600". */
#ifndef DRIVER_SHAPE_H
#define DRIVER_SHAPE_H

#include "base/table.h"

/* From this many work-items along the first or the second dimension, a grid is large. */
enum { SHAPE_LARGE_GRID = 65535 };

/* Why an entry has no code for a shape. When two sets merge, no mark wins, and else the later of these. */
typedef enum {
    SHAPE_UNMARKED,
    SHAPE_WANTED,  /* an application launched it, and nothing has compiled it yet */
    SHAPE_SKIPPED, /* a manifest left the kernel out */
    SHAPE_FAILED
} shape_mark;

typedef struct {
    span kernel;    /* "*" for every kernel */
    size_t size[3]; /* the local size, or when `automatic` the global one; zeros for size-independent code */
    bool automatic; /* the launch leaves the local size to the driver */
    size_t units;   /* the compute units that the driver chose it for; 0 before there is a device */
    bool large;
    bool offset; /* the global offset is not zero */
    shape_mark mark;
    size_t seconds; /* the time limit that a failed one passed; 0 when it failed in another way */
} shape;

void shapes_add(buffer *set, shape added);

/* Takes the next shape off the front of *rest, passing over malformed lines. */
bool shapes_next(span *rest, shape *out);

/* Adds each shape that the set lacks, and keeps the winning mark of each that it has. */
void shapes_merge(buffer *set, span more);

/* A table for finding a set's shapes. shapes_find() ignores the mark of *wanted, and gives it the set's. */
void shapes_index(span set, table *index);
bool shapes_find(const table *index, shape *wanted);

/* Adds "[KERNEL=]X[,Y[,Z]]", for small and large grids; false when it is not of that form. */
bool shapes_add_local_size(buffer *set, span text);

/* Appends a shape in words, such as "blur at the local size 8,8,1". */
void shape_describe(shape each, buffer *out);

/* All but the kernel, from the arguments of clEnqueueNDRangeKernel; false for a launch of nothing. */
static inline bool shape_of_launch(unsigned dimensions, const size_t *offset, const size_t *global,
                                   const size_t *local, shape *out)
{
    *out = (shape){.size = {1, 1, 1}, .automatic = !local};
    for (unsigned i = 0; i < dimensions && i < 3; i++) {
        out->size[i] = local ? local[i] : global[i];
        out->large |= i < 2 && global[i] >= SHAPE_LARGE_GRID;
        out->offset |= offset && offset[i] != 0;
        if (out->size[i] == 0 || global[i] == 0)
            return false;
    }
    return true;
}

/* Takes up to three positive numbers, `separator` apart, off the front of *text. The others become 1. */
bool shape_take_size(span *text, char separator, size_t size[3]);

#endif
