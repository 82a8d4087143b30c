/* What --remote adds to a build: fetching before it, and uploading after it. */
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
#define SYNC_OPTIONS(self)                                                                                \
    {"remote", 0, "URL", "share entries at https://... or s3://... (default: $CLCACHE_REMOTE)",            \
     .text = &(self)->url},                                                                                \
    {"remote-read-only", 0, NULL, "fetch, and upload nothing", .flag = &(self)->read_only},                \
    {"remote-allow-http", 0, NULL, "accept http:// beyond this machine", .flag = &(self)->allow_http},     \
    {"remote-timeout", 0, "SECONDS", "give up on the remote after a transfer this long (default: 30)",     \
     .number = &(self)->timeout}
// clang-format on

/* Returns an exit status, having said what is wrong. */
int sync_open(remote_sync *self);

/* Asks for each of the plan's entries that the cache lacks, or has only in part. Returns an exit status. */
int sync_fetch(remote_sync *self, const plan *work, clcache *cache);

void sync_note_built(remote_sync *self, digest key);

/* Uploads what was built, merged with what the remote has by now. */
void sync_upload(remote_sync *self, clcache *cache);

/* Unless `quiet`, says what was transferred. */
void sync_close(remote_sync *self, bool quiet);

#endif
