#include "remote/advice.h"

#include <string.h>

enum { MAX_REGION_SIZE = 24 };

/* The codes of Amazon's list of error responses that a GET or a PUT of an object can get. */
static const struct {
    const char *code;
    const char *advice;
} s3_errors[] = {
    {"PermanentRedirect", "the bucket is in another region; set AWS_REGION"},
    {"AuthorizationHeaderMalformed", "the bucket may be in another region; check AWS_REGION"},
    {"IllegalLocationConstraintException", "the bucket is in another region; set AWS_REGION"},
    {"NoSuchBucket", "there is no such bucket; create it, or check the URL"},
    {"InvalidBucketName", "the URL does not hold a valid name of a bucket"},
    {"InvalidAccessKeyId", "it does not know AWS_ACCESS_KEY_ID"},
    {"SignatureDoesNotMatch", "the signature is wrong; check AWS_SECRET_ACCESS_KEY"},
    {"ExpiredToken", "AWS_SESSION_TOKEN has expired"},
    {"InvalidToken", "AWS_SESSION_TOKEN is not valid"},
    {"RequestTimeTooSkewed", "this machine's clock is too far from the server's"},
    {"EntityTooLarge", "an entry is larger than it accepts"},
    {"InvalidObjectState", "an object is archived; expire objects instead of archiving them"},
    {"SlowDown", "it is overloaded"},
};

/* The text of an element of S3's error document. */
static span element(span body, const char *opening_tag)
{
    const char *start = memmem(body.data, body.size, opening_tag, strlen(opening_tag));
    span rest = start ? span_from(body, (size_t)(start - body.data) + strlen(opening_tag)) : span_of("");
    span text = span_of("");
    span_split(&rest, '<', &text);
    return text;
}

bool reply_lacks_bucket(const reply *self)
{
    return span_is(element(self->body, "<Code>"), "NoSuchBucket");
}

static const char *s3_advice(const endpoint *from, const reply *refusal)
{
    for (size_t i = 0; i < LENGTH(s3_errors); i++)
        if (span_is(element(refusal->body, "<Code>"), s3_errors[i].code))
            return s3_errors[i].advice;
    if (refusal->status == 301)
        return "the bucket may be in another region; check AWS_REGION";
    if (refusal->status != 403)
        return NULL;
    if (!from->access_key)
        return "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not set, and no profile or role is read";
    return strcmp(refusal->method, "GET") == 0
               ? "check that the AWS_* credentials grant s3:GetObject and s3:ListBucket"
               : "grant s3:PutObject, or give --remote-read-only";
}

static const char *http_advice(const endpoint *from, const reply *refusal)
{
    bool reads = strcmp(refusal->method, "GET") == 0;
    switch (refusal->status) {
    case 401:
    case 403:
        if (reads)
            return from->token ? "check CLCACHE_REMOTE_TOKEN" : "CLCACHE_REMOTE_TOKEN is not set";
        return from->token ? "CLCACHE_REMOTE_TOKEN may not write; give --remote-read-only on a machine that "
                             "only reads"
                           : "set CLCACHE_REMOTE_TOKEN, or give --remote-read-only";
    case 405:
    case 501:
        return reads ? "check the URL" : "allow that method on the server, or give --remote-read-only";
    case 407:
        return "the proxy wants credentials";
    case 413:
        return "an entry is larger than it accepts; raise its limit on a request's size";
    case 429:
    case 503:
        return "it is overloaded or down";
    case 507:
        return "it is out of space";
    default:
        return refusal->status / 100 == 3 ? "redirects are not followed: give the final URL" : NULL;
    }
}

void advice_for(const endpoint *from, const reply *refusal, reason *out)
{
    reason_set(out, "answered a %s with HTTP status %ld", refusal->method, refusal->status);
    span region = refusal->region.size > 0 ? refusal->region : element(refusal->body, "<Region>");
    const char *advice = from->s3 ? s3_advice(from, refusal) : NULL;
    advice = advice ? advice : http_advice(from, refusal);
    if (from->s3 && region.size <= MAX_REGION_SIZE && is_region_name(region) &&
        !span_is(region, from->region))
        reason_set(out, "%s (the bucket is not in %s; set AWS_REGION=%.*s)", out->text, from->region,
                   SPAN_ARGS(region));
    else if (advice)
        reason_set(out, "%s (%s)", out->text, advice);
}
