/* Names the cause of a server's refusal, and the way out. */
#ifndef CLCC_REMOTE_ADVICE_H
#define CLCC_REMOTE_ADVICE_H

#include "base/reason.h"
#include "remote/endpoint.h"

typedef struct {
    const char *method;
    long status;
    span body;
    span region; /* the value of x-amz-bucket-region; may be empty */
} reply;

/* Completes "the remote URL ...". No text of the reply is repeated but the name of a region, since a reply
 * may hold a credential. */
void advice_for(const endpoint *from, const reply *refusal, reason *out);

/* S3 answers 404 for a missing bucket, as it does for a missing object. */
bool reply_lacks_bucket(const reply *self);

#endif
