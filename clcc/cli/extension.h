/* Tells the kind of a file by its name. */
#ifndef CLCC_CLI_EXTENSION_H
#define CLCC_CLI_EXTENSION_H

#include <stdbool.h>
#include <string.h>
#include <strings.h>

/* Whether a path ends in an extension such as ".cl", ignoring case. */
static inline bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

#endif
