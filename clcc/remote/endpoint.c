#include "remote/endpoint.h"

#include "cli/command.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { CONNECT_SECONDS = 5 };

/* The first of two variables that is set and not empty. */
static const char *variable(const char *name, const char *other)
{
    const char *value = getenv(name);
    return value && *value ? value : other ? variable(other, NULL) : NULL;
}

static bool is_alphanumeric_or(span text, const char *others)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (!((c | 32) >= 'a' && (c | 32) <= 'z') && !(c >= '0' && c <= '9') && !strchr(others, c))
            return false;
    }
    return text.size > 0;
}

/* A line break in a credential would start a header of its own. */
static bool read_credential(const char *name, const char **value, reason *why)
{
    *value = variable(name, NULL);
    for (const char *c = *value; c && *c; c++)
        if (*c <= ' ' || *c > '~')
            return because(why, "%s holds a space, a line break or a character that is not ASCII", name);
    return true;
}

static void add_header(endpoint *self, const char *name, const char *value)
{
    buffer line = {0};
    buffer_format(&line, "%s:%s%s", name, *value ? " " : "", value);
    self->headers = must(curl.slist_append(self->headers, buffer_text(&line)));
    buffer_free(&line);
}

static void end_with_slash(buffer *url)
{
    if (url->size == 0 || url->data[url->size - 1] != '/')
        buffer_add_text(url, "/");
}

static void add_s3_path(buffer *url, span path)
{
    end_with_slash(url);
    for (span part; span_split(&path, '/', &part);) {
        char *escaped = part.size > 0 ? must(curl.easy_escape(NULL, part.data, (int)part.size)) : NULL;
        if (escaped)
            buffer_format(url, "%s/", escaped);
        curl.free(escaped);
    }
}

bool is_region_name(span text)
{
    return is_alphanumeric_or(text, "-_");
}

/* Each of Amazon's partitions has a domain of its own. */
static const char *amazon_domain(const char *region)
{
    static const struct {
        const char *regions;
        const char *domain;
    } partitions[] = {
        {"cn-", "amazonaws.com.cn"},   {"eusc-", "amazonaws.eu"},      {"us-iso-", "c2s.ic.gov"},
        {"us-isob-", "sc2s.sgov.gov"}, {"eu-isoe-", "cloud.adc-e.uk"}, {"us-isof-", "csp.hci.ic.gov"},
    };
    for (size_t i = 0; i < LENGTH(partitions); i++)
        if (span_starts_with(span_of(region), partitions[i].regions))
            return partitions[i].domain;
    return "amazonaws.com";
}

/* Whether a bucket's name can be part of the host name; otherwise it goes in the path. Amazon's certificates
 * do not cover a name with a dot, and a host name cannot have the capitals or underscores of an old
 * bucket. */
static bool fits_host_name(span bucket)
{
    return strspn(bucket.data, "abcdefghijklmnopqrstuvwxyz0123456789-") >= bucket.size;
}

static bool parse_s3(span place, endpoint *self, buffer *url, reason *why)
{
    const char *service = variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    const char *region = variable("AWS_REGION", "AWS_DEFAULT_REGION");
    region = self->region = region ? region : "us-east-1";
    span prefix = place;
    span bucket = span_of("");
    span_split(&prefix, '/', &bucket);
    if (!is_alphanumeric_or(bucket, "-._"))
        return because(why,
                       "an s3:// remote wants a bucket's name and no credentials, as in s3://bucket/prefix");
    if (!is_region_name(span_of(region)))
        return because(why, "AWS_REGION is not the name of a region");

    bool in_host = !service && fits_host_name(bucket);
    if (service)
        buffer_add_text(url, service);
    else
        buffer_format(url, "https://%.*s%ss3.%s.%s", in_host ? (int)bucket.size : 0, bucket.data,
                      in_host ? "." : "", region, amazon_domain(region));
    add_s3_path(url, in_host ? prefix : place);

    const char *session = NULL;
    if (!read_credential("AWS_ACCESS_KEY_ID", &self->access_key, why) ||
        !read_credential("AWS_SECRET_ACCESS_KEY", &self->secret_key, why) ||
        !read_credential("AWS_SESSION_TOKEN", &session, why))
        return false;
    if (!self->access_key != !self->secret_key)
        return because(
            why, "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither for a public bucket");
    buffer_format(&self->signing, "aws:amz:%s:s3", region);
    /* S3 demands this header, and libcurl 7.88 does not add it. An object carries its own checksum. */
    add_header(self, "x-amz-content-sha256", "UNSIGNED-PAYLOAD");
    if (session && self->access_key)
        add_header(self, "x-amz-security-token", session);
    return true;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == 127;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static bool take_part(CURLU *url, CURLUPart part, buffer *out)
{
    char *text = NULL;
    bool present = curl.url_get(url, part, &text, 0) == CURLUE_OK;
    if (out)
        buffer_add_text(out, text);
    curl.free(text);
    return present;
}

/* No message here repeats the URL, which may hold a secret. */
static bool parse_http(const char *text, bool allow_http, endpoint *self, reason *why)
{
    CURLU *url = must(curl.url());
    bool parsed = curl.url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    bool extras =
        take_part(url, CURLUPART_USER, NULL) || take_part(url, CURLUPART_QUERY, NULL) || strpbrk(text, "?#");
    buffer host = {0};
    take_part(url, CURLUPART_HOST, &host);
    take_part(url, CURLUPART_URL, &self->base);
    curl.url_cleanup(url);
    self->loopback = is_loopback(buffer_text(&host));
    buffer_free(&host);
    end_with_slash(&self->base);

    bool plain = span_starts_with(buffer_span(&self->base), "http://");
    if (!parsed || (!plain && !span_starts_with(buffer_span(&self->base), "https://")))
        return because(why, "%s is not a URL that starts with https://%s",
                       self->s3 ? "AWS_ENDPOINT_URL" : "the remote",
                       self->s3 ? " or http://" : ", http:// or s3://");
    if (extras)
        return because(why, "a remote's URL takes no user, password or query; set CLCACHE_REMOTE_TOKEN or "
                            "the AWS_* variables");
    if (plain && !self->loopback && !allow_http)
        return because(why, "entries are executable code, and http:// lets the network change them; use "
                            "https://, or give --remote-allow-http");
    return true;
}

bool endpoint_parse(const char *url, bool allow_http, endpoint *out, reason *why)
{
    *out = (endpoint){.s3 = strncasecmp(url, "s3://", 5) == 0};
    add_header(out, "Content-Type", "application/octet-stream");
    if (!out->s3)
        return read_credential("CLCACHE_REMOTE_TOKEN", &out->token, why) &&
               parse_http(url, allow_http, out, why);
    buffer http = {0};
    bool parsed =
        parse_s3(span_of(url + 5), out, &http, why) && parse_http(buffer_text(&http), allow_http, out, why);
    buffer_free(&http);
    return parsed;
}

void endpoint_free(endpoint *self)
{
    curl.slist_free_all(self->headers);
    buffer_free(&self->base);
    buffer_free(&self->signing);
}

bool endpoint_is_supported(const endpoint *self, reason *why)
{
    return (!self->access_key || curl_can_sign_for_s3(why)) &&
           (!span_starts_with(buffer_span(&self->base), "https://") || curl_has_tls(why));
}

/* Redirects are not followed, so no credential can leave for another host. */
bool endpoint_prepare(const endpoint *self, CURL *request, const char *url, long seconds)
{
    const char *authorities = self->s3 ? variable("AWS_CA_BUNDLE", NULL) : NULL;
    const struct {
        CURLoption option;
        const char *value;
    } texts[] = {
        {CURLOPT_URL, url},
        {CURLOPT_USERAGENT, "clcc/" CLCACHE_VERSION},
        {CURLOPT_CAINFO, authorities ? authorities : variable("CURL_CA_BUNDLE", "SSL_CERT_FILE")},
        {CURLOPT_NOPROXY,
         self->loopback ? "*" : NULL}, /* Through a proxy, a request to loopback would leave the machine. */
        {CURLOPT_XOAUTH2_BEARER, self->token},
        {CURLOPT_AWS_SIGV4, self->access_key ? buffer_text(&self->signing) : NULL},
        {CURLOPT_USERNAME, self->access_key},
        {CURLOPT_PASSWORD, self->secret_key},
    };
    curl.easy_setopt(request, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl.easy_setopt(request, CURLOPT_TIMEOUT, seconds);
    CURLcode error = curl.easy_setopt(request, CURLOPT_HTTPHEADER, self->headers);
    if (!error && self->token)
        error = curl.easy_setopt(request, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    for (size_t i = 0; !error && i < LENGTH(texts); i++)
        if (texts[i].value)
            error = curl.easy_setopt(request, texts[i].option, texts[i].value);
    return !error;
}
