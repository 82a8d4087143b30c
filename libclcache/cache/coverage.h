/* What an entry has code for. This is the one answer to "could this still compile?": strict mode, the gate of
 * `clcc build --require-cached` and every message take it from here. */
#ifndef CACHE_COVERAGE_H
#define CACHE_COVERAGE_H

#include "cache/entry.h"

typedef enum {
    ENTRY_PARTIAL,
    ENTRY_NEARLY_COMPLETE, /* but for kernels that were left out, or that failed to compile */
    ENTRY_COMPLETE
} entry_kind;

/* `words`, unless NULL, gets "complete" or "partial", and then what may still be compiled and the way out. */
entry_kind entry_judge(const entry *self, reason *words);

/* The first of those words. */
const char *entry_kind_name(const entry *self);

typedef struct {
    bool complete;
    span launch_sizes; /* from need_add_launch_sizes(); "KERNEL=any skipped" excuses a kernel */
} need;

/* Adds to a set those of the launch sizes that matter on this device. */
void need_add_launch_sizes(const target *device, span launch_sizes, buffer *set);

/* `why` is set when it does not. */
bool entry_meets(const entry *self, need wanted, reason *why);

/* Adds to a set the code to compile, each with the mark that the entry has for it. For a complete entry that
 * includes what is merely faster: required local sizes, and those that applications launched. */
void entry_list_missing(const entry *self, need wanted, buffer *missing);

/* Adds to a list of names in words. It ends with a count when there are more than a few. */
typedef struct {
    buffer text;
    size_t count;
} name_list;

void name_list_add(name_list *self, span name);
const char *name_list_finish(name_list *self);

#endif
