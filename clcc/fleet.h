/* What --remote adds to a build: fetching before it, and uploading after it. */
#ifndef CLCC_FLEET_H
#define CLCC_FLEET_H

#include "cache/cache.h"
#include "plan.h"

typedef struct {
    /* Set by FLEET_OPTIONS. */
    const char *url;
    bool read_only;
    bool allow_http;
    long timeout;

    struct remote *remote; /* NULL without one; the calls below then do nothing */
    buffer built;          /* of digest */
    size_t fetched;
    size_t uploaded;
} fleet;

// clang-format off
#define FLEET_OPTIONS(self)                                                                                \
    {"remote", 0, "URL", "share entries at https://... or s3://... (default: $CLCACHE_REMOTE)",            \
     .text = &(self)->url},                                                                                \
    {"remote-read-only", 0, NULL, "fetch, and upload nothing", .flag = &(self)->read_only},                \
    {"remote-allow-http", 0, NULL, "accept http:// beyond this machine", .flag = &(self)->allow_http},     \
    {"remote-timeout", 0, "SECONDS", "give up on the remote after a transfer this long (default: 30)",     \
     .number = &(self)->timeout}
// clang-format on

/* Returns an exit status, having said what is wrong. */
int fleet_open(fleet *self);

/* Asks for each of the plan's entries that the cache lacks, or has not finished. */
void fleet_fetch(fleet *self, const plan *work, clcache *cache);

void fleet_note_built(fleet *self, digest key);

/* Uploads what was built, unless the remote has something more finished by now. */
void fleet_upload(fleet *self, clcache *cache);

/* Unless `quiet`, says what was transferred. */
void fleet_close(fleet *self, bool quiet);

#endif
