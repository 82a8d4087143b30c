/* Everything that concerns a terminal: escaping control characters, colour, and the progress bar. */
#ifndef CLCC_CLI_TERMINAL_H
#define CLCC_CLI_TERMINAL_H

#include <stddef.h>
#include <stdio.h>

/* From this call on, control characters in whatever is printed on stdout and stderr are escaped, so that no
 * file name, source, log or server's reply can control the terminal. Only the functions below can then send
 * it an escape sequence. */
void terminal_protect(void);

typedef enum { PLAIN, BOLD, RED, GREEN, MAGENTA, CYAN } style;

/* Prints in a style. The style is left out when the stream is not a terminal, or NO_COLOR is set. */
void print_styled(FILE *stream, style wanted, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Draws the bar on stderr, if that is a terminal. Clear it before printing anything else. */
void progress_show(size_t done, size_t total, const char *activity);
void progress_clear(void);

#endif
