/* Launch shapes: what a driver that compiles at launch specializes a kernel for. A set of them is text, a
 * line each, as in "blur=8,8,1", "*=64,1,1 large offset" or "blur=auto 1920,1080,1 units 8". */
#ifndef DRIVER_SHAPE_H
#define DRIVER_SHAPE_H

#include "base/buffer.h"

/* From this many work-items along one dimension, a grid is large. */
enum { SHAPE_LARGE_GRID = 65535 };

typedef struct {
    span kernel;    /* "*" for every kernel */
    size_t size[3]; /* the local size, or when `automatic` the global one */
    bool automatic; /* the launch leaves the local size to the driver */
    size_t units;   /* the compute units that the driver chose it for; 0 before there is a device */
    bool large;
    bool offset; /* the global offset is not zero */
} shape;

void shapes_add(buffer *set, shape added);

/* Takes the next shape off the front of *rest, passing over malformed lines. */
bool shapes_next(span *rest, shape *out);
void shapes_merge(buffer *set, span more);
bool shapes_cover(span set, span wanted);
size_t shapes_count(span set);

/* Adds "[KERNEL=]X[,Y[,Z]]", for small and large grids; false when it is not of that form. */
bool shapes_add_local_size(buffer *set, span text);

/* All but the kernel, from the arguments of clEnqueueNDRangeKernel; false for a launch of nothing. */
static inline bool shape_of_launch(unsigned dimensions, const size_t *offset, const size_t *global,
                                   const size_t *local, shape *out)
{
    *out = (shape){.size = {1, 1, 1}, .automatic = !local};
    for (unsigned i = 0; i < dimensions && i < 3; i++) {
        out->size[i] = local ? local[i] : global[i];
        out->large |= global[i] >= SHAPE_LARGE_GRID;
        out->offset |= offset && offset[i] != 0;
        if (out->size[i] == 0 || global[i] == 0)
            return false;
    }
    return true;
}

/* Takes up to three positive numbers, `separator` apart, off the front of *text. The others become 1. */
bool shape_take_size(span *text, char separator, size_t size[3]);

#endif
