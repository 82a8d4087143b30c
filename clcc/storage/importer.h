/* Merging items from a bundle or a remote into the local cache, many in each commit.
 *
 * A binary that the driver refuses must not displace one that works. So an item that would change a local
 * entry is first staged: it is put in a temporary cache, and is merged only if it passes `clcc verify --load
 * --repair` there. */
#ifndef CLCC_STORAGE_IMPORTER_H
#define CLCC_STORAGE_IMPORTER_H

#include "base/list.h"
#include "base/scratch.h"
#include "store/store.h"

typedef struct {
    store *to;
    LIST(store_item) items; /* The items that are not written yet. Their bytes are in `values`. */
    buffer values;
    size_t stored; /* how many items have changed the store so far */
} import_batch;

typedef struct {
    size_t offered;
    bool failed;
    reason why;
    import_batch accepted;
    import_batch staged; /* the items that would change a local entry */
    scratch_folder staging_folder;
} importer;

importer importer_begin(store *local);

/* Both return false, and set `why`, once an item could not be stored. importer_finish() must be called even
 * after a failure. */
bool importer_offer(importer *self, const store_item *item);
bool importer_finish(importer *self);

#endif
