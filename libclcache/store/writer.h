/* A writer is the one thread, among all processes, that holds a cache's write lock. */
#ifndef STORE_WRITER_H
#define STORE_WRITER_H

#include "store/state.h"

typedef struct {
    store *store;
    struct stat folder;
    database_file file;
    uint64_t timeout; /* how long to wait for others, in nanoseconds */
} writer;

/* Opens the database and waits for its write lock. writer_close() must be called even after a failure. */
int writer_open(writer *self, store *cache, folder_use use);

/* Releases the lock, and reports the error as fault_report() does. */
bool writer_close(writer *self, int error, const char *action, reason *why);

/* Reads the database as store_read() does, without opening it again. */
int writer_read(writer *self, database_reading *work, void *user);

/* Runs the work in a transaction and commits it. `added_bytes` is as in a write_plan. */
int writer_commit(writer *self, uint64_t added_bytes, database_work *work, void *user);

/* Replaces the database by a new file that has the readable items that the policy keeps. The writer then
 * holds the new file's write lock. */
int writer_replace_file(writer *self, const store_policy *policy);

#endif
