/* Takes items made elsewhere into the local store, many to a commit, where they are better than what it has.
 */
#ifndef CLCC_INTAKE_H
#define CLCC_INTAKE_H

#include "store/store.h"

typedef struct {
    store *to;
    buffer items; /* of store_item, each without its bytes */
    buffer values;
    size_t stored;
} intake_batch;

typedef struct {
    size_t offered;
    bool failed;
    reason why;
    intake_batch accepted;
    intake_batch on_trial; /* would replace a local entry */
    buffer trial_folder;
} intake;

intake intake_begin(store *local);

/* Both are false from the first item that could not be stored. Finish after a failure too. */
bool intake_offer(intake *self, const store_item *item);
bool intake_finish(intake *self);

#endif
