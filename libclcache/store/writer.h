/* The one process or thread that may change a cache for now. */
#ifndef STORE_WRITER_H
#define STORE_WRITER_H

#include "store/state.h"

typedef struct {
    store *store;
    struct stat folder;
    database_file file;
    uint64_t patience; /* how long to wait for others, in nanoseconds */
} writer;

/* Waits for its turn. Needs writer_close() even when it fails. */
int writer_open(writer *self, store *cache, folder_use use);

/* Reports the error as fault_report() does. */
bool writer_close(writer *self, int error, const char *action, reason *why);

/* `adds` is as in a write_plan. */
int writer_commit(writer *self, uint64_t adds, database_work *work, void *user);

/* Puts in place a new file with the readable items that the policy keeps, and moves the writer over to it. */
int writer_replace_file(writer *self, const store_policy *policy);

#endif
