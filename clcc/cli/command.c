#include "cli/command.h"

#include "cache/cache.h"
#include "cli/help.h"
#include "recipe/options.h"

#include <getopt.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 48, MAX_NUMBER = 1000000000, FIRST_LONG_OPTION = 256 };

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
        if (*end || *row->number < 1 || *row->number > MAX_NUMBER)
            exit(complain(EXIT_USAGE, "--%s wants a whole number from 1 to %d, not \"%s\"", row->name,
                          MAX_NUMBER, value));
    }
}

static _Noreturn void refuse_option(const command *self, const char *word)
{
    exit(complain(EXIT_USAGE, "unknown option %s; \"clcc %s --help\" lists them", word, self->name));
}

/* Takes a word such as -cl-mad-enable, which getopt has matched only by its first letter. */
static void take_prefixed(const command *self, const option *row, const char *word)
{
    if (!span_starts_with(span_of(word), row->prefix) || !row->argument != !word[strlen(row->prefix)])
        refuse_option(self, word);
    take_value(row, word);
}

/* Any other -D goes the usual way, where it is checked, and becomes a #define if it has to. */
static bool is_simple_definition(const char *text)
{
    return text[0] != '=' && options_can_hold(span_of(text));
}

static void read_options(const command *self, int argc, char **argv, const option *rows, size_t count)
{
    struct option names[MAX_OPTIONS + 1] = {{0}};
    char letters[3 * MAX_OPTIONS + 3] = "+:";
    /* With "+", getopt stops at the first operand. Only `clcc run` wants that, since the words after it
     * belong to the application. */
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
    bool after_compiler_option = false;
    for (int found; (found = getopt_long(argc, argv, spec, names, NULL)) != -1;) {
        if (found == ':')
            exit(complain(EXIT_USAGE, "%s wants a value", argv[optind - 1]));
        if (found == '?') {
            char letter[] = {'-', (char)optopt, '\0'};
            refuse_option(self, optopt > 0 && optopt < FIRST_LONG_OPTION ? letter : argv[optind - 1]);
        }
        for (size_t i = 0; i < count; i++) {
            bool matches = found == rows[i].letter || found == FIRST_LONG_OPTION + (int)i;
            if (matches && rows[i].in_order && after_compiler_option && is_simple_definition(optarg)) {
                APPEND(*rows[i].in_order, "-D");
                APPEND(*rows[i].in_order, optarg);
            } else if (matches) {
                take_value(&rows[i], optarg);
            } else if (rows[i].prefix && found == rows[i].prefix[1]) {
                take_prefixed(self, &rows[i], argv[optind - 1]);
                after_compiler_option = true;
            }
        }
    }
}

/* A command's table of options points at its local variables, so the table exists only while the command
 * runs. To describe a command we therefore run it, and jump out of its call to command_parse(), which comes
 * before any of its work. */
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
        (option){"cache", 0, "DIR", "the cache folder (default: $CLCACHE_DIR, else ~/.cache/clcache)",
                 .text = &directory};
    rows[count++] = (option){"help", 'h', NULL, "show this help", .flag = &help};
    if (describer) {
        describer(self, rows, count);
        longjmp(described, 1);
    }
    read_options(self, argc, argv, rows, count);

    if (help) {
        help_print_command(self, rows, count);
        exit(EXIT_DONE);
    }
    if (directory && (!*directory || setenv("CLCACHE_DIR", directory, 1) != 0))
        exit(complain(EXIT_USAGE, "--cache wants a folder"));
    size_t operands = (size_t)(argc - optind);
    if (operands < self->min_operands)
        exit(complain(EXIT_USAGE, "usage: clcc %s [OPTION]... %s", self->name, self->operands));
    if (operands > self->max_operands)
        exit(complain(EXIT_USAGE, "unexpected operand \"%s\"; see \"clcc %s --help\"", argv[argc - 1],
                      self->name));
    return argv + optind;
}

static clcache *open_cache(const clcache_options *options)
{
    clcache *cache = NULL;
    clcache_open(options, &cache);
    const reason *complaint = &((clcache *)must(cache))->complaint;
    if (complaint->text[0])
        exit(complain(EXIT_USAGE, "%s", complaint->text));
    return cache;
}

clcache *command_open_cache(void)
{
    return open_cache(&(clcache_options){.mode = CLCACHE_MODE_READWRITE});
}

clcache *command_open_application_cache(void)
{
    return open_cache(NULL);
}
