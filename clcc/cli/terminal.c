#include "cli/terminal.h"

#include "base/file.h"
#include "base/printable.h"
#include "cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    int descriptor;
    bool takes_sequences;
    buffer pending; /* the start of a character that the last write cut in two */
} channel;

static channel output = {STDOUT_FILENO, .takes_sequences = false};
static channel errors = {STDERR_FILENO, .takes_sequences = false};
static bool bar_is_shown;

static ssize_t write_printable(void *cookie, const char *data, size_t size)
{
    channel *self = cookie;
    buffer text = self->pending;
    buffer safe = {0};
    buffer_add(&text, data, size);
    size_t whole = text.size - printable_partial_bytes(buffer_span(&text));
    printable_add(&safe, (span){buffer_text(&text), whole});
    self->pending = (buffer){0};
    if (whole < text.size)
        buffer_add_span(&self->pending, span_from(buffer_span(&text), whole));
    int error = text.failed || safe.failed ? ENOMEM : file_write_to(self->descriptor, buffer_span(&safe));
    buffer_free(&text);
    buffer_free(&safe);
    errno = error ? error : errno;
    return error ? 0 : (ssize_t)size;
}

static FILE *open_channel(channel *self)
{
    const char *kind = getenv("TERM");
    bool is_terminal = isatty(self->descriptor);
    self->takes_sequences = is_terminal && kind && strcmp(kind, "dumb") != 0;
    FILE *stream = must(fopencookie(self, "w", (cookie_io_functions_t){.write = write_printable}));
    setvbuf(stream, NULL, self == &errors ? _IONBF : is_terminal ? _IOLBF : _IOFBF, BUFSIZ);
    return stream;
}

void terminal_protect(void)
{
    stdout = open_channel(&output);
    stderr = open_channel(&errors);
}

static void send_sequence(FILE *stream, const char *sequence)
{
    const channel *to = stream == stderr ? &errors : &output;
    if (!to->takes_sequences)
        return;
    fflush(stream);
    file_write_to(to->descriptor, span_of(sequence));
}

void print_styled(FILE *stream, style wanted, const char *format, ...)
{
    static const char *const sequences[] = {
        [PLAIN] = "\033[0m",    [BOLD] = "\033[1m",       [RED] = "\033[1;31m",
        [GREEN] = "\033[1;32m", [MAGENTA] = "\033[1;35m", [CYAN] = "\033[1;36m"};
    const char *no_color = getenv("NO_COLOR");
    bool in_colour = !no_color || !*no_color;
    if (in_colour)
        send_sequence(stream, sequences[wanted]);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    if (in_colour)
        send_sequence(stream, sequences[PLAIN]);
}

void progress_show(size_t done, size_t total, const char *activity)
{
    static const char full[] = "====================";
    if (!errors.takes_sequences || total == 0)
        return;
    fflush(stdout);
    int width = (int)strlen(full);
    /* With line wrap off, a long name cannot push the bar onto a second line. */
    send_sequence(stderr, "\r\033[?7l");
    fprintf(stderr, "[%-*.*s] %zu/%zu %s", width, (int)(done * strlen(full) / total), full, done, total,
            activity);
    send_sequence(stderr, "\033[K\033[?7h");
    bar_is_shown = true;
}

void progress_clear(void)
{
    if (bar_is_shown)
        send_sequence(stderr, "\r\033[K");
    bar_is_shown = false;
}
