/* Takes items made elsewhere into the local store, many to a commit, where they are better than what it has.
 */
#ifndef CLCC_INTAKE_H
#define CLCC_INTAKE_H

#include "store/store.h"

/* Start with the store, and zeros for the rest. */
typedef struct {
    store *local;
    size_t taken;
    size_t passed_over;
    bool failed;
    reason why;
    buffer items; /* of store_item, each without its bytes */
    buffer values;
} intake;

/* Both are false from the first item that could not be stored. Finish after a failure too. */
bool intake_offer(intake *self, const store_item *item);
bool intake_finish(intake *self);

#endif
