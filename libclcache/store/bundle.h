/* A bundle is a database followed by a trailer, which tells a whole one without walking it. */
#ifndef STORE_BUNDLE_H
#define STORE_BUNDLE_H

#include <stdbool.h>

/* Opens the file with lock_open() and checks its trailer; if `thorough`, also the checksum of all its bytes.
 */
int bundle_open(const char *path, bool thorough, int *descriptor);

#endif
