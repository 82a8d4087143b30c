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
            return because(why, "a remote needs libcurl 7.88 or later: %s", dlerror());
    }
    return curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK || because(why, "libcurl does not start");
}
