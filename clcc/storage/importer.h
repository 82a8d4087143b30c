/* Merges items that were made elsewhere into the local store, many to a commit. */
#ifndef CLCC_STORAGE_IMPORTER_H
#define CLCC_STORAGE_IMPORTER_H

#include "base/list.h"
#include "base/scratch.h"
#include "store/store.h"

typedef struct {
    store *to;
    LIST(store_item) items; /* each without its bytes */
    buffer values;
    size_t stored;
} import_batch;

typedef struct {
    size_t offered;
    bool failed;
    reason why;
    import_batch accepted;
    import_batch on_trial; /* would change a local entry */
    scratch_folder trial_folder;
} importer;

importer importer_begin(store *local);

/* Both are false from the first item that could not be stored. Finish after a failure too. */
bool importer_offer(importer *self, const store_item *item);
bool importer_finish(importer *self);

#endif
