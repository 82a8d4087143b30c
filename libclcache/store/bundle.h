/* A bundle is a database followed by a trailer, which tells a whole one without walking it. */
#ifndef STORE_BUNDLE_H
#define STORE_BUNDLE_H

#include "store/btree.h"

enum { BUNDLE_TRAILER_SIZE = 64 };

/* Whether bytes end with what looks like a trailer. */
bool bundle_ends(span tail);

/* Checks the trailer; if `thorough`, also the checksum of all the bytes. */
int bundle_check(btree_file file, bool thorough);

#endif
