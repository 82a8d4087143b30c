/* Explains why a server refused a request, and what the user can do about it. */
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

/* Writes the rest of a sentence that starts "the remote URL". It repeats no text of the reply but the name of
 * a region, since a reply may contain a credential. */
void advice_for(const endpoint *from, const reply *refusal, reason *out);

/* Whether a 404 from S3 means that the bucket is missing, and not just the object. */
bool reply_lacks_bucket(const reply *self);

#endif
