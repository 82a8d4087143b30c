/* The trailer of a bundle. A bundle is a database followed by a trailer that holds its size and its checksum,
 * so that a truncated copy is recognized without reading all of it. */
#ifndef STORE_BUNDLE_H
#define STORE_BUNDLE_H

#include "store/btree.h"

/* Whether bytes end with what looks like a trailer. */
bool bundle_ends(span tail);

/* Checks the trailer, and that the file has the size that the trailer gives. */
int bundle_check_trailer(btree_file file);

/* Checks the same, and then reads the whole file to compare its checksum. */
int bundle_check_content(btree_file file);

/* Turns a database into a bundle. */
int bundle_add_trailer(int descriptor);

#endif
