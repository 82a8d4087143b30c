/* Merges two entries of one key, so that no code is lost, whichever of them was stored first. */
#ifndef CACHE_MERGE_H
#define CACHE_MERGE_H

#include "cache/entry.h"

/* Adds to `ours` what only `theirs` has, and returns whether `ours` changed. Code from different compilers is
 * never mixed: `theirs` then replaces `ours`. */
bool entry_merge(held_entry *ours, const entry *theirs);

#endif
