/* Parses a build log into diagnostics, whichever driver wrote it. */
#ifndef CLCC_CLI_BUILD_LOG_H
#define CLCC_CLI_BUILD_LOG_H

#include "base/buffer.h"

typedef struct {
    span file; /* empty when the message has no source location */
    size_t line;
    size_t column;
    const char *severity; /* "error", "warning", "note", or "info" for any other line of the log */
    span message;
} diagnostic;

/* Takes the next diagnostic off the front of *log, and returns false at its end. Skips quoted source lines
 * and the drivers' progress reports. */
bool diagnostic_next(span *log, diagnostic *out);

#endif
