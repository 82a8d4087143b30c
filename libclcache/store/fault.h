/* The store's error codes and their messages. A function of the store that returns int gives 0, an errno
 * value, FILE_NOT_REGULAR, one of LMDB's codes, or one of the codes below. fault.c has the meaning of
 * each. */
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
    FAULT_OVER_LIMIT,
    FAULT_NO_FOLDER,
    FAULT_READ_ONLY,
    FAULT_OPEN_TO_ALL,
    FAULT_OTHER_USER,
    FAULT_BUNDLE_OPEN_TO_ALL,
    FAULT_BUNDLE_OTHER_USER,
    FAULT_NETWORK
};

/* Whether the error means that the file itself is damaged, and not just one item in it. */
bool fault_is_file_damage(int error);

bool fault_is_full_disk(int error);

/* Returns true if `error` is 0. Otherwise sets `why` to "cannot ACTION PATH: ..." and returns false. */
bool fault_report(int error, const char *action, const char *path, reason *why);

#endif
