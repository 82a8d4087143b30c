#include "cli/terminal.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool bar_is_shown;

static bool is_terminal(FILE *stream)
{
    static enum { UNKNOWN, YES, NO } answers[2];
    if (answers[stream == stderr] == UNKNOWN) {
        const char *kind = getenv("TERM");
        answers[stream == stderr] = isatty(fileno(stream)) && kind && strcmp(kind, "dumb") != 0 ? YES : NO;
    }
    return answers[stream == stderr] == YES;
}

const char *styled(FILE *stream, style wanted)
{
    static const char *const sequences[] = {
        [PLAIN] = "\033[0m",    [BOLD] = "\033[1m",       [RED] = "\033[1;31m",
        [GREEN] = "\033[1;32m", [MAGENTA] = "\033[1;35m", [CYAN] = "\033[1;36m"};
    const char *refusal = getenv("NO_COLOR");
    return is_terminal(stream) && !(refusal && *refusal) ? sequences[wanted] : "";
}

void progress_show(size_t done, size_t total, const char *activity)
{
    static const char full[] = "====================";
    if (!is_terminal(stderr) || total == 0)
        return;
    fflush(stdout);
    int width = (int)strlen(full);
    /* With line wrap off, a long name cannot push the bar onto a second line. */
    fprintf(stderr, "\r\033[?7l[%-*.*s] %zu/%zu %s\033[K\033[?7h", width, (int)(done * strlen(full) / total),
            full, done, total, activity);
    bar_is_shown = true;
}

void progress_clear(void)
{
    if (bar_is_shown)
        fputs("\r\033[K", stderr);
    bar_is_shown = false;
}
