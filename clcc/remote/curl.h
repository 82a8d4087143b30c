/* libcurl, loaded at first use. Linking it and its thirty libraries would add 5 ms to every command. */
#ifndef CLCC_REMOTE_CURL_H
#define CLCC_REMOTE_CURL_H

#include "base/reason.h"

#include <curl/curl.h>

// clang-format off
#define CURL_FUNCTIONS(X)                                                                       \
    X(global_init) X(global_cleanup) X(free) X(slist_append) X(slist_free_all)                  \
    X(url) X(url_set) X(url_get) X(url_cleanup)                                                 \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_escape) X(easy_strerror) X(easy_cleanup) \
    X(multi_init) X(multi_add_handle) X(multi_remove_handle) X(multi_perform) X(multi_poll)     \
    X(multi_info_read) X(multi_cleanup) X(easy_perform) X(version_info)
// clang-format on

#define CURL_MEMBER(name) __typeof__(curl_##name) *name; // NOLINT(bugprone-macro-parentheses): a declaration

/* curl.easy_init() is curl_easy_init(), once curl_load() has succeeded. */
extern struct curl_functions {
    CURL_FUNCTIONS(CURL_MEMBER)
} curl;

bool curl_load(reason *why);

/* The libcurl that was loaded may be older or smaller than the one that we were compiled against. These tell
 * whether it has what a remote needs. */
bool curl_can_sign_for_s3(reason *why);
bool curl_has_tls(reason *why);

#endif
