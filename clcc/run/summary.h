/* The folder of one `clcc run`, and what the layer wrote there. */
#ifndef CLCC_RUN_SUMMARY_H
#define CLCC_RUN_SUMMARY_H

#include "cache/cache.h"

typedef struct {
    span name;     /* of its recipe's file */
    buffer recipe; /* empty until journal_recipe() */
    buffer shapes;
} journalled;

/* An entry that is missing or unfinished. */
typedef struct {
    size_t program;   /* its index */
    span device;      /* the digest of its identity, in hex */
    span environment; /* the name of its file */
} lack;

typedef struct {
    buffer folder;
    int lock; /* held by the run that the folder belongs to */
    bool is_in_cache;

    /* Set by journal_read(). The spans point into `events`. */
    buffer events;
    buffer programs; /* of journalled */
    buffer lacks;    /* of lack */
    bool was_loaded;
    bool saw_binaries;
    bool saw_library;
    size_t hits;
    size_t misses;
    size_t bypasses;
    span first_bypass; /* its reason */
    uint64_t saved_nanoseconds;
} journal;

/* Makes the folder in the cache's, where a later run can find it, or else among the temporary files. */
bool journal_create(journal *self, clcache *cache, reason *why);

/* Takes over a folder of this user's whose run was killed; false when there is none. */
bool journal_adopt(journal *self, store *local);

/* Removes all such folders: they hold sources. */
void journal_remove_abandoned(store *local);

void journal_read(journal *self);

/* False when the file is missing or damaged. */
bool journal_load(const journal *self, span name, buffer *content);

/* Empty when it cannot be loaded. */
span journal_recipe(const journal *self, journalled *program);

void journal_close(journal *self, bool remove);

#endif
