#include "remote/webdav.h"

#include "cli/command.h"

#include <string.h>

/* The standard requires 409, but Apache 2.4 answers 403, nginx 500, and others 404. */
bool webdav_may_lack_folder(long status)
{
    return status == 403 || status == 404 || status == 409 || status == 500;
}

static size_t discard(const char *data, size_t size, size_t count, void *user)
{
    (void)data, (void)user;
    return size * count;
}

static long make_folder(const endpoint *at, span url, long seconds)
{
    buffer text = {0};
    buffer_add_span(&text, url);
    CURL *request = must(curl.easy_init());
    curl.easy_setopt(request, CURLOPT_CUSTOMREQUEST, "MKCOL");
    curl.easy_setopt(request, CURLOPT_WRITEFUNCTION, discard);
    long status = 0;
    if (endpoint_prepare(at, request, buffer_text(&text), seconds) && curl.easy_perform(request) == CURLE_OK)
        curl.easy_getinfo(request, CURLINFO_RESPONSE_CODE, &status);
    curl.easy_cleanup(request);
    buffer_free(&text);
    return status;
}

long webdav_make_folders(const endpoint *at, span url, long seconds)
{
    long status = make_folder(at, url, seconds);
    const char *slash = memrchr(url.data, '/', url.size - 1);
    span parent = {url.data, (size_t)(slash - url.data) + 1};
    const char *root = strchr(strstr(url.data, "://") + 3, '/');
    if ((status != 404 && status != 409) || slash <= root)
        return status;
    /* 405 means that the parent exists, since another machine may have made it meanwhile. */
    status = webdav_make_folders(at, parent, seconds);
    return status / 100 == 2 || status == 405 ? make_folder(at, url, seconds) : status;
}
