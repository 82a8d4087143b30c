/* Values by key on an object store, several transfers at a time. Trouble with the server costs one warning,
 * and then nothing more is asked of it. */
#ifndef CLCC_REMOTE_TRANSFERS_H
#define CLCC_REMOTE_TRANSFERS_H

#include "base/digest.h"

typedef struct remote remote;

/* Sends nothing. Returns an exit status, having said what is wrong. `seconds` bounds each transfer. */
int remote_open(const char *url, bool allow_http, long seconds, remote **out);
void remote_close(remote *self);

/* `received` gets each value that is there, checked against its key and checksum. */
void remote_get(remote *self, const digest_list *keys, void (*received)(void *user, digest key, span value),
                void *user);

/* `supply` appends a key's value, or gives false to leave it out. Returns how many were stored. */
size_t remote_put(remote *self, const digest_list *keys,
                  bool (*supply)(void *user, digest key, buffer *value), void *user);

#endif
