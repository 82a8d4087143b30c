/* Colour and the progress bar. Both appear only on a terminal. */
#ifndef CLCC_CLI_TERMINAL_H
#define CLCC_CLI_TERMINAL_H

#include <stddef.h>
#include <stdio.h>

typedef enum { PLAIN, BOLD, RED, GREEN, MAGENTA, CYAN } style;

/* The escape sequence for a style; empty where the stream is no terminal, or NO_COLOR is set. */
const char *styled(FILE *stream, style wanted);

/* Draws the bar on stderr. Clear it before printing anything else. */
void progress_show(size_t done, size_t total, const char *activity);
void progress_clear(void);

#endif
