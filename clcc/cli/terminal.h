/* The tool's two output streams: what may reach them, colour, and the progress bar. */
#ifndef CLCC_CLI_TERMINAL_H
#define CLCC_CLI_TERMINAL_H

#include <stddef.h>
#include <stdio.h>

/* Makes all that is printed on stdout and stderr pass through printable_add(), so that no name, source, log
 * or reply can drive the terminal. The calls below are then the only way to send it a control sequence. */
void terminal_protect(void);

typedef enum { PLAIN, BOLD, RED, GREEN, MAGENTA, CYAN } style;

/* Prints in a style, or plainly where the stream is no terminal or NO_COLOR is set. */
void print_styled(FILE *stream, style wanted, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Draws the bar on stderr, if that is a terminal. Clear it before printing anything else. */
void progress_show(size_t done, size_t total, const char *activity);
void progress_clear(void);

#endif
