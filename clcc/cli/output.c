#include "cli/output.h"

#include <errno.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Flushing stdout first keeps the two streams in order when they go to the same place. */
__attribute__((format(printf, 2, 0))) static void print_line(const char *prefix, const char *format,
                                                             va_list arguments)
{
    fflush(stdout);
    fputs(prefix, stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

int complain(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("clcc: ", format, arguments);
    va_end(arguments);
    return status;
}

void print_total(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

int worse_status(int a, int b)
{
    return a > b ? a : b;
}

const char *entry_noun(size_t count)
{
    return count == 1 ? "entry" : "entries";
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void *must(void *allocated)
{
    if (!allocated)
        exit(complain(EXIT_FAILED, "out of memory"));
    return allocated;
}

json_t *json_text(span text)
{
    json_t *string = json_stringn(text.data, text.size);
    if (string)
        return string;

    /* We convert to UTF-32 only to learn from iconv how far the input is valid. */
    buffer valid = {0};
    iconv_t decoder = iconv_open("UTF-32LE", "UTF-8");
    while (text.size > 0) {
        char sink[4096];
        char *in = (char *)text.data;
        char *out = sink;
        size_t left = text.size;
        size_t room = sizeof sink;
        bool invalid = iconv(decoder, &in, &left, &out, &room) == (size_t)-1 && errno != E2BIG;
        buffer_add(&valid, text.data, text.size - left);
        if (invalid)
            buffer_add_text(&valid, "\xEF\xBF\xBD");
        text = span_from(text, text.size - left + invalid);
    }
    iconv_close(decoder);
    string = json_stringn(buffer_text(&valid), valid.size);
    buffer_free(&valid);
    return string;
}

const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

void json_print(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(value);
}
