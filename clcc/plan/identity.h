/* Identifies a file or a folder whatever path leads to it, for use as the key of a table. */
#ifndef CLCC_PLAN_IDENTITY_H
#define CLCC_PLAN_IDENTITY_H

#include "base/buffer.h"

#include <stdint.h>
#include <sys/stat.h>

typedef struct {
    uint64_t device;
    uint64_t inode;
} file_identity;

static inline file_identity identity_of(const struct stat *status)
{
    return (file_identity){status->st_dev, status->st_ino};
}

static inline span identity_span(const file_identity *self)
{
    return (span){(const char *)self, sizeof *self};
}

#endif
