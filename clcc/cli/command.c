#include "cli/command.h"

#include "cache/cache.h"

#include <errno.h>
#include <getopt.h>
#include <iconv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 48, FIRST_LONG_OPTION = 256 };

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

void print_total(const char *format, ...)
{
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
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

static void print_help(const command *self, const option *options, size_t count)
{
    printf("usage: clcc %s [OPTION]... %s\n\n%s.\n\n", self->name, self->operands, self->summary);
    for (const option *row = options; row < options + count; row++) {
        buffer spelling = {0};
        if (row->letter)
            buffer_format(&spelling, "-%c%s", row->letter, row->name ? ", " : "");
        if (row->name)
            buffer_format(&spelling, "--%s", row->name);
        buffer_add_text(&spelling, row->prefix);
        if (row->argument)
            buffer_format(&spelling, "%s%s", row->prefix ? "" : " ", row->argument);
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
        APPEND(*row->list, value);
    if (row->number) {
        char *end;
        *row->number = strtol(value, &end, 10);
        if (*end || *row->number < 1 || *row->number > 1000000000)
            exit(complain(EXIT_USAGE, "--%s wants a whole number from 1 up, not \"%s\"", row->name, value));
    }
}

static _Noreturn void refuse_option(const command *self, const char *word)
{
    exit(complain(EXIT_USAGE, "unknown option %s; \"clcc %s --help\" lists them", word, self->name));
}

/* getopt takes such a word for a letter with an optional value. */
static void take_prefixed(const command *self, const option *row, const char *word)
{
    if (!span_starts_with(span_of(word), row->prefix) || !row->argument != !word[strlen(row->prefix)])
        refuse_option(self, word);
    take_value(row, word);
}

static void read_options(const command *self, int argc, char **argv, const option *rows, size_t count)
{
    struct option names[MAX_OPTIONS + 1] = {{0}};
    char letters[3 * MAX_OPTIONS + 3] = "+:";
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
        if (rows[i].prefix)
            num_letters += (size_t)snprintf(letters + num_letters, 4, "%c::", rows[i].prefix[1]);
    }
    for (int found; (found = getopt_long(argc, argv, spec, names, NULL)) != -1;) {
        if (found == ':')
            exit(complain(EXIT_USAGE, "%s wants a value", argv[optind - 1]));
        if (found == '?') {
            char letter[] = {'-', (char)optopt, '\0'};
            refuse_option(self, optopt > 0 && optopt < FIRST_LONG_OPTION ? letter : argv[optind - 1]);
        }
        for (size_t i = 0; i < count; i++)
            if (found == rows[i].letter || found == FIRST_LONG_OPTION + (int)i)
                take_value(&rows[i], optarg);
            else if (rows[i].prefix && found == rows[i].prefix[1])
                take_prefixed(self, &rows[i], argv[optind - 1]);
    }
}

/* A command's options point at its own variables, so they exist only once it runs. It is stopped as it hands
 * them to command_parse(), before it has done anything. */
static options_visitor *describer;
static jmp_buf described;

void command_describe(const command *self, options_visitor *visit)
{
    describer = visit;
    if (setjmp(described) == 0)
        self->run(self, 0, NULL);
    describer = NULL;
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
    if (describer) {
        describer(self, rows, count);
        longjmp(described, 1);
    }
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
