/* What --remote adds to a build: it fetches entries before the build, and uploads them after it. A remote is
 * an HTTP server or an S3 bucket through which machines share entries. */
#ifndef CLCC_REMOTE_SYNC_H
#define CLCC_REMOTE_SYNC_H

#include "cache/cache.h"
#include "plan/plan.h"

typedef struct {
    /* Set by SYNC_OPTIONS. */
    const char *url;
    bool read_only;
    bool allow_http;
    long timeout;

    struct remote *remote; /* NULL without one; the calls below then do nothing */
    digest_list built;
    size_t fetched;
    size_t uploaded;
} remote_sync;

// clang-format off
#define SYNC_OPTIONS(self)                                                                                   \
    {"remote", 0, "URL", "use the remote at https://... or s3://... (default: $CLCACHE_REMOTE)",             \
     .text = &(self)->url},                                                                                  \
    {"remote-read-only", 0, NULL, "fetch from the remote, but upload nothing",                               \
     .flag = &(self)->read_only},                                                                            \
    {"remote-allow-http", 0, NULL, "allow http:// to another machine, although it is not secure",            \
     .flag = &(self)->allow_http},                                                                           \
    {"remote-timeout", 0, "SECONDS", "go on without the remote if a transfer takes this long (default: 30)", \
     .number = &(self)->timeout}
// clang-format on

/* Checks the URL, if there is one, and sends nothing. Returns an exit status. */
int sync_open(remote_sync *self);

/* Fetches each of the plan's entries that the cache lacks, or has only as a partial one. Returns an exit
 * status. */
int sync_fetch(remote_sync *self, const plan *work, clcache *cache);

void sync_note_built(remote_sync *self, digest key);

/* Uploads what was built, merged with what the remote has by now. */
void sync_upload(remote_sync *self, clcache *cache);

/* Unless `quiet`, says what was transferred. */
void sync_close(remote_sync *self, bool quiet);

#endif
