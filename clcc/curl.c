#include "curl.h"

#include "base/buffer.h"

#include <dlfcn.h>
#include <string.h>

struct curl_functions curl;

#define CURL_ROW(name) {"curl_" #name, &curl.name},

bool curl_load(reason *why)
{
    static const struct {
        const char *name;
        void *place;
    } rows[] = {CURL_FUNCTIONS(CURL_ROW)};
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < LENGTH(rows); i++) {
        void *function = library ? dlsym(library, rows[i].name) : NULL;
        if (!function)
            return because(why, "a remote needs libcurl 7.88 or later: %s", dlerror());
        memcpy(rows[i].place, &function, sizeof function);
    }
    return curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK || because(why, "libcurl does not start");
}
