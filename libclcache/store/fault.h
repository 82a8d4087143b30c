/* Inside the store, int is 0, an errno value, one of LMDB's codes, or one of these. */
#ifndef STORE_FAULT_H
#define STORE_FAULT_H

#include "base/reason.h"

enum {
    FAULT_ABSENT = -100, /* no such item, or no cache yet */
    FAULT_ITEM,          /* an item is damaged */
    FAULT_TRUNCATED,
    FAULT_NO_TRAILER,
    FAULT_FOREIGN,
    FAULT_CHECKSUM, /* of a whole bundle */
    FAULT_NEWER,
    FAULT_WORD_SIZE,
    FAULT_REPLACED, /* the path now names another file */
    FAULT_BUSY,
    FAULT_OVER_CAP,
    FAULT_NO_FOLDER,
    FAULT_READ_ONLY,
    FAULT_OPEN_TO_ALL,
    FAULT_OTHER_USER,
    FAULT_BUNDLE_OPEN_TO_ALL,
    FAULT_BUNDLE_OTHER_USER,
    FAULT_NETWORK
};

/* Whether the file as a whole cannot be relied on. */
bool fault_spoils_file(int error);

bool fault_is_full_disk(int error);

/* Says "cannot ACTION PATH: cause; way out", unless there is no error. Returns whether there was none. */
bool fault_report(int error, const char *action, const char *path, reason *why);

#endif
