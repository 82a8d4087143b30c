/* Where a remote keeps its objects, and how requests to it are authenticated. Credentials come only from the
 * environment, and never appear in a message. */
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

/* Parses a remote's URL, and sends nothing. Call curl_load() first, and free the endpoint after a failure
 * too. */
bool endpoint_parse(const char *url, bool allow_http, endpoint *out, reason *why);
void endpoint_free(endpoint *self);

/* Whether the libcurl that was loaded can talk to this endpoint. */
bool endpoint_is_supported(const endpoint *self, reason *why);

/* Sets a request's URL, timeouts, credentials and trusted certificates. Returns false if libcurl lacks a
 * feature for that. */
bool endpoint_prepare(const endpoint *self, CURL *request, const char *url, long seconds);

bool is_region_name(span text);

#endif
