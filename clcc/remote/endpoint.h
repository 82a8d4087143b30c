/* Where a remote's objects are, and how a request proves who asks. Credentials come from the environment
 * alone, and go into no message. */
#ifndef CLCC_REMOTE_ENDPOINT_H
#define CLCC_REMOTE_ENDPOINT_H

#include "base/buffer.h"
#include "remote/curl.h"

typedef struct {
    buffer base; /* an http or https URL that ends with a slash */
    bool loopback;
    bool s3;
    const char *region; /* of S3 */
    const char *token;
    const char *access_key;
    const char *secret_key;
    buffer signing;
    struct curl_slist *headers;
} endpoint;

/* Needs curl_load(). Sends nothing. Free the endpoint after a failure too. */
bool endpoint_parse(const char *url, bool allow_http, endpoint *out, reason *why);
void endpoint_free(endpoint *self);

/* Whether the libcurl that was loaded can talk to this endpoint. */
bool endpoint_is_supported(const endpoint *self, reason *why);

/* Sets a request's URL, its limits of time, its credentials and what it trusts; false when libcurl cannot. */
bool endpoint_prepare(const endpoint *self, CURL *request, const char *url, long seconds);

bool is_region_name(span text);

#endif
