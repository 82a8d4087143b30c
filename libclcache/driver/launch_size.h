/* Launch sizes, and sets of them. A launch size is what PoCL specializes a kernel for: a local size, whether
 * the global offset is zero, and whether the grid is large.
 *
 * A set is text with a line for each launch size, such as "blur=8,8,1", "*=64,1,1 large offset", "blur=auto
 * 1920,1080,1 units 8" or "blur=any failed 600". "any" stands for size-independent code. */
#ifndef DRIVER_LAUNCH_SIZE_H
#define DRIVER_LAUNCH_SIZE_H

#include "base/table.h"

/* From this many work-items along the first or the second dimension, a grid is large. */
enum { LARGE_GRID = 65535 };

/* A mark says why an entry has no code for a launch size. When two sets are merged, an unmarked launch size
 * wins over a marked one, and otherwise the mark that is later in this list wins. */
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
    size_t units;   /* if `automatic`, the device's compute units, or 0 until there is a device */
    bool large;
    bool offset; /* the global offset is not zero */
    launch_size_mark mark;
    size_t seconds; /* the time limit that its compilation ran past, or else 0 */
} launch_size;

/* Appends a line without looking for an equal one. launch_sizes_merge() removes repeats. */
void launch_sizes_add(buffer *set, launch_size added);

/* Takes the next launch size off the front of *rest, passing over malformed lines. */
bool launch_sizes_next(span *rest, launch_size *out);

/* Adds the launch sizes of `more` to the set. The result has each launch size once, with the mark that
 * wins. */
void launch_sizes_merge(buffer *set, span more);

/* The first adds a set to a table, so that the second can find a launch size in constant time. The search
 * ignores the mark of *wanted, and replaces it with the set's mark, or with none if the set lacks it. */
void launch_sizes_index(span set, table *index);
bool launch_sizes_find(const table *index, launch_size *wanted);

/* Adds a local size given as "[KERNEL=]X[,Y[,Z]]", for both small and large grids. Returns false if the text
 * does not have that form. */
bool launch_sizes_add_local(buffer *set, span text);

/* Appends a launch size in words, such as "blur at the local size 8,8,1". */
void launch_size_describe(launch_size each, buffer *out);

/* Fills in everything but the kernel from the arguments of clEnqueueNDRangeKernel. Returns false if a size is
 * zero. */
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

/* Takes one to three positive numbers, with `separator` between them, off the front of *text. The sizes that
 * are not given become 1. */
bool launch_size_take(span *text, char separator, size_t size[3]);

#endif
