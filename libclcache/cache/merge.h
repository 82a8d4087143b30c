/* Unites two entries of one key. Code is never lost, whichever arrives first. */
#ifndef CACHE_MERGE_H
#define CACHE_MERGE_H

#include "cache/entry.h"

/* Adds to `ours` what only the other has. False when that is nothing. Code from different compilers is never
 * united: the other entry then takes the place of ours. */
bool entry_merge(held_entry *ours, const entry *theirs);

#endif
