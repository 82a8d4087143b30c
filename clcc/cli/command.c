#include "cli/command.h"

#include "cache/cache.h"

#include <errno.h>
#include <getopt.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 32, FIRST_LONG_OPTION = 256 };

int complain(int status, const char *format, ...)
{
    fflush(stdout);
    fputs("clcc: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return status;
}

void *must(void *allocated)
{
    if (!allocated)
        exit(complain(EXIT_FAILED, "out of memory"));
    return allocated;
}

static void print_help(const command *self, const option *options, size_t count)
{
    printf("usage: clcc %s [OPTION]... %s\n\n%s.\n\n", self->name, self->operands, self->summary);
    for (const option *row = options; row < options + count; row++) {
        buffer spelling = {0};
        if (row->letter)
            buffer_format(&spelling, "-%c%s", row->letter, row->name ? ", " : "");
        if (row->name)
            buffer_format(&spelling, "--%s", row->name);
        if (row->argument)
            buffer_format(&spelling, " %s", row->argument);
        printf("  %-33s %s\n", buffer_text(&spelling), row->help);
        buffer_free(&spelling);
    }
}

static void take_value(const option *row, const char *value)
{
    if (row->flag)
        *row->flag = true;
    if (row->text)
        *row->text = value;
    if (row->list)
        buffer_add(row->list, &value, sizeof value);
    if (row->number) {
        char *end;
        *row->number = strtol(value, &end, 10);
        if (*end || *row->number < 1 || *row->number > 1000000000)
            exit(complain(EXIT_USAGE, "--%s wants a whole number from 1 up, not \"%s\"", row->name, value));
    }
}

static void read_options(const command *self, int argc, char **argv, const option *rows, size_t count)
{
    struct option names[MAX_OPTIONS + 1] = {{0}};
    char letters[2 * MAX_OPTIONS + 3] = "+:";
    /* The options of a command to run are its own. */
    const char *spec = letters + !span_starts_with(span_of(self->operands), "-- ");
    size_t num_names = 0;
    size_t num_letters = 2;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].name)
            names[num_names++] =
                (struct option){rows[i].name, !rows[i].flag, NULL, FIRST_LONG_OPTION + (int)i};
        if (rows[i].letter)
            letters[num_letters++] = rows[i].letter;
        if (rows[i].letter && !rows[i].flag)
            letters[num_letters++] = ':';
    }
    for (int found; (found = getopt_long(argc, argv, spec, names, NULL)) != -1;) {
        if (found == ':')
            exit(complain(EXIT_USAGE, "%s wants a value", argv[optind - 1]));
        if (found == '?') {
            char letter[] = {'-', (char)optopt, '\0'};
            exit(complain(EXIT_USAGE, "unknown option %s; \"clcc %s --help\" lists them",
                          optopt > 0 && optopt < FIRST_LONG_OPTION ? letter : argv[optind - 1], self->name));
        }
        for (size_t i = 0; i < count; i++)
            if (found == rows[i].letter || found == FIRST_LONG_OPTION + (int)i)
                take_value(&rows[i], optarg);
    }
}

char **command_parse(const command *self, int argc, char **argv, const option *options, size_t count)
{
    const char *directory = NULL;
    bool help = false;
    option rows[MAX_OPTIONS];
    if (count > MAX_OPTIONS - 2)
        abort();
    for (size_t i = 0; i < count; i++)
        rows[i] = options[i];
    rows[count++] =
        (option){"cache", 0, "DIR", "the cache folder (default: $CLCACHE_DIR)", .text = &directory};
    rows[count++] = (option){"help", 'h', NULL, "show this help", .flag = &help};
    read_options(self, argc, argv, rows, count);

    if (help) {
        print_help(self, rows, count);
        exit(EXIT_DONE);
    }
    if (directory && (!*directory || setenv("CLCACHE_DIR", directory, 1) != 0))
        exit(complain(EXIT_USAGE, "--cache wants a folder"));
    size_t operands = (size_t)(argc - optind);
    if (operands < self->min_operands)
        exit(complain(EXIT_USAGE, "usage: clcc %s [OPTION]... %s", self->name, self->operands));
    if (operands > self->max_operands)
        exit(complain(EXIT_USAGE, "unexpected \"%s\"; see \"clcc %s --help\"", argv[argc - 1], self->name));
    return argv + optind;
}

clcache *command_open_cache(void)
{
    clcache *cache = NULL;
    clcache_open(&(clcache_options){.mode = CLCACHE_MODE_READWRITE}, &cache);
    const reason *complaint = &((clcache *)must(cache))->complaint;
    if (complaint->text[0])
        exit(complain(EXIT_USAGE, "%s", complaint->text));
    return cache;
}

json_t *json_text(span text)
{
    json_t *string = json_stringn(text.data, text.size);
    if (string)
        return string;

    /* Converting to UTF-32 is only the way to learn from iconv how much of the input is valid. */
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

void json_print(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(value);
}
