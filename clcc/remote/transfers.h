/* Gets and puts values by key on a remote, several at a time. When the server fails, the user gets one
 * warning and the build goes on without it. */
#ifndef CLCC_REMOTE_TRANSFERS_H
#define CLCC_REMOTE_TRANSFERS_H

#include "base/digest.h"

typedef struct remote remote;

/* Checks the URL, and sends nothing. Returns an exit status. `seconds` is the time limit of each transfer. */
int remote_open(const char *url, bool allow_http, long seconds, remote **out);
void remote_close(remote *self);

/* `received` gets each value that is there, checked against its key and checksum. */
void remote_get(remote *self, const digest_list *keys, void (*received)(void *user, digest key, span value),
                void *user);

/* `supply` appends a key's value, or gives false to leave it out. Returns how many were stored. */
size_t remote_put(remote *self, const digest_list *keys,
                  bool (*supply)(void *user, digest key, buffer *value), void *user);

#endif
