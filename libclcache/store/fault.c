#include "store/fault.h"

#include "base/file.h"

#include <errno.h>
#include <lmdb.h>

#define DAMAGED_TREE "the file is damaged in its index of entries"

static const struct fault {
    int error;
    bool is_file_damage;
    const char *text;
} faults[] = {
    {FAULT_ITEM, false, "the entry is damaged"},
    {FAULT_TRUNCATED, true, "the file is truncated or only partly copied"},
    {FAULT_NO_TRAILER, true, "the file is truncated, or is an LMDB file but not a bundle"},
    {FAULT_FOREIGN, true, "the file is damaged, or was not made by clcc"},
    {FAULT_CHECKSUM, true, "the file is damaged: its checksum is wrong"},
    {FAULT_NEWER, false, "it has a newer format, and is left untouched; upgrade clcc and libclcache"},
    {FAULT_WORD_SIZE, false, "it was made for another word size or byte order"},
    {FAULT_REPLACED, false, "other processes keep replacing or rewriting the file; try again"},
    {FAULT_BUSY, false, "another process has kept it locked for too long, and may be stopped"},
    {FAULT_OVER_LIMIT, false, "there is no room under the size limit; raise CLCACHE_MAX_SIZE"},
    {FAULT_NO_FOLDER, false, "no folder is named; set CLCACHE_DIR or HOME"},
    {FAULT_READ_ONLY, false, "it is opened read-only"},
    {FAULT_OPEN_TO_ALL, false,
     "anyone may write it, so it is not trusted; use a new folder inside it, or \"chmod -R o-w\""},
    {FAULT_OTHER_USER, false,
     "it belongs to another user and is not shared with your groups, so it is not trusted; set CLCACHE_DIR"},
    {FAULT_BUNDLE_OPEN_TO_ALL, false,
     "anyone may write it or its folder, so it is not trusted; \"chmod o-w\" both, or copy it to a folder of "
     "your own"},
    {FAULT_BUNDLE_OTHER_USER, false,
     "it belongs to another user and its folder is not shared with your groups, so it is not trusted; copy "
     "it, give it to root, or mount it read-only"},
    {FAULT_NETWORK, false,
     "it is on a network file system, where writing is unsafe; set CLCACHE_DIR to a local folder, and share "
     "entries with \"clcc export\" and CLCACHE_BUNDLES"},
    {MDB_VERSION_MISMATCH, false,
     "another version of LMDB made it, or it is damaged; \"clcc verify --repair\" replaces it"},
    {MDB_INVALID, true, "the file is damaged, or was not made by clcc"},
    {MDB_CORRUPTED, true, DAMAGED_TREE},
    {MDB_PAGE_NOTFOUND, true, DAMAGED_TREE},
    {MDB_CURSOR_FULL, true, DAMAGED_TREE},
    {MDB_PAGE_FULL, true, DAMAGED_TREE},
    {MDB_INCOMPATIBLE, true, DAMAGED_TREE},
    {MDB_BAD_TXN, true, DAMAGED_TREE},
    {MDB_BAD_VALSIZE, true, DAMAGED_TREE},
    {MDB_KEYEXIST, true, DAMAGED_TREE},
    {MDB_NOTFOUND, true, DAMAGED_TREE},
    {EFBIG, false, "the file would pass the limit on file size (ulimit -f)"},
    {ENOMEM, false, "out of memory or of address space (ulimit -v)"},
};

static const struct fault *find(int error)
{
    for (size_t i = 0; i < LENGTH(faults); i++)
        if (faults[i].error == error)
            return &faults[i];
    return NULL;
}

bool fault_is_file_damage(int error)
{
    const struct fault *known = find(error);
    return known && known->is_file_damage;
}

bool fault_is_full_disk(int error)
{
    return error == ENOSPC || error == EDQUOT;
}

bool fault_report(int error, const char *action, const char *path, reason *why)
{
    if (!error)
        return true;
    const struct fault *known = find(error);
    const char *other = error < FILE_NOT_REGULAR ? mdb_strerror(error) : file_strerror(error);
    return because(why, "cannot %s %s: %s", action, path, known ? known->text : other);
}
