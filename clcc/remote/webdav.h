/* Makes folders on a WebDAV server. Such a server refuses a PUT into a folder that does not exist (RFC 4918,
 * 9.7.1), and MKCOL creates one. */
#ifndef CLCC_REMOTE_WEBDAV_H
#define CLCC_REMOTE_WEBDAV_H

#include "remote/endpoint.h"

/* Whether a PUT may have got this status for lack of its folder. */
bool webdav_may_lack_folder(long status);

/* Makes the folder at a URL that ends with a slash, and those above it that are missing. Returns the status
 * of the last MKCOL, or 0 when none was answered. */
long webdav_make_folders(const endpoint *at, span url, long seconds);

#endif
