/* Reads the build logs of every driver into one form. */
#ifndef CLCC_CLI_BUILD_LOG_H
#define CLCC_CLI_BUILD_LOG_H

#include "base/buffer.h"

typedef struct {
    span file; /* empty when the message has no place */
    size_t line;
    size_t column;
    const char *severity; /* "error", "warning", "note", or "info" for any other line of the log */
    span message;
} diagnostic;

/* Takes the next message off the front of *log. Passes over quoted source lines and the drivers' chatter. */
bool diagnostic_next(span *log, diagnostic *out);

#endif
