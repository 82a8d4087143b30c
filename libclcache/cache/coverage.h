/* Says what an entry has code for. This is the one answer to "could the driver still have to compile?":
 * strict mode, `clcc build --require-cached` and every message take it from here.
 *
 * A complete entry has machine code for every launch. On PoCL that means size-independent code for each
 * kernel. Any other entry is partial. Launch sizes and their marks are described in driver/launch_size.h. */
#ifndef CACHE_COVERAGE_H
#define CACHE_COVERAGE_H

#include "cache/entry.h"

typedef enum {
    ENTRY_PARTIAL,
    ENTRY_NEARLY_COMPLETE, /* complete except for kernels that were skipped or failed to compile */
    ENTRY_COMPLETE
} entry_kind;

/* `words`, unless NULL, gets "complete" or "partial", followed by what may still be compiled and how to
 * prevent that. */
entry_kind entry_judge(const entry *self, reason *words);

/* Returns "complete" or "partial". A nearly complete entry is called partial. */
const char *entry_kind_name(const entry *self);

/* A need is the code that a caller wants an entry to have. */
typedef struct {
    bool complete;
    span launch_sizes; /* from need_add_launch_sizes(); "KERNEL=any skipped" leaves a kernel out */
} need;

/* Adds launch sizes to a need's set, in the form that they have on this device. Adds nothing on a driver
 * whose code does not depend on the launch size. */
void need_add_launch_sizes(const device_info *device, span launch_sizes, buffer *set);

/* Whether the entry has all the code that is needed. If not, `why` says what is missing. */
bool entry_meets(const entry *self, need wanted, reason *why);

/* Adds to a set the launch sizes that are needed and have no code, each with the mark that the entry has for
 * it. A need for a complete entry also asks for the specializations that only make it faster: those for each
 * reqd_work_group_size, and those that applications have launched. */
void entry_list_missing(const entry *self, need wanted, buffer *missing);

/* A list of names for a message, such as "a, b, c, d and 3 more". Start from all zeros, and free `text`. */
typedef struct {
    buffer text;
    size_t count;
} name_list;

void name_list_add(name_list *self, span name);
const char *name_list_finish(name_list *self);

#endif
