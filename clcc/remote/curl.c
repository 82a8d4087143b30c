#include "remote/curl.h"

#include "base/buffer.h"

#include <dlfcn.h>

struct curl_functions curl;

#define CURL_ROW(name) {"curl_" #name, (void **)&curl.name},

bool curl_load(reason *why)
{
    static const struct {
        const char *name;
        void **place;
    } rows[] = {CURL_FUNCTIONS(CURL_ROW)};
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < LENGTH(rows); i++) {
        *rows[i].place = library ? dlsym(library, rows[i].name) : NULL;
        if (!*rows[i].place)
            return because(why, "a remote needs libcurl 7.66 or later: %s", dlerror());
    }
    return curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK || because(why, "libcurl does not start");
}

/* Earlier releases sign another hash of the payload than the one in x-amz-content-sha256, or leave the
 * x-amz-* headers unsigned. S3 then answers as it does for a wrong secret. */
bool curl_can_sign_for_s3(reason *why)
{
    const curl_version_info_data *loaded = curl.version_info(CURLVERSION_NOW);
    return loaded->version_num >= CURL_VERSION_BITS(7, 88, 0) ||
           because(
               why,
               "signing requests to S3 needs libcurl 7.88 or later, and this system's is %s; install a newer "
               "one, or use an https:// remote",
               loaded->version);
}

bool curl_has_tls(reason *why)
{
    const curl_version_info_data *loaded = curl.version_info(CURLVERSION_NOW);
    return loaded->features & CURL_VERSION_SSL ||
           because(why, "this system's libcurl %s was built without TLS, which https:// needs",
                   loaded->version);
}
