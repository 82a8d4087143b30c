#include "cli/help.h"

#include <string.h>

enum { LINE_WIDTH = 100, OPTION_WIDTH = 28, COMMAND_WIDTH = 14, TERM_WIDTH = 18 };

/* A term is defined when the help text, or the definition of a later term, contains its stem. */
static const struct {
    const char *stem;
    const char *term;
    const char *definition;
} terms[] = {
    {"entr", "Entry", "one program, compiled for one kind of device, as the cache stores it"},
    {"key", "Key",
     "the hash that identifies an entry; it covers the source, its headers, the options, the device and the "
     "driver"},
    {"complete", "Complete", "said of an entry that has machine code for every launch of every kernel"},
    {"partial", "Partial",
     "said of an entry that leaves the driver something to compile, as one that an application stored may"},
    {"bundle", "Bundle", "a read-only file of entries, to copy to other machines"},
    {"remote", "Remote", "an HTTP server or an S3 bucket through which machines share entries"},
    {"recording", "Recording",
     "a file with the sources that an application built and the sizes that it launched, from \"clcc run "
     "--record\""},
    {"target", "Target", "a kind of device that need not be present, such as sm_90, gfx1100 or avx2"},
    {"named program", "Named program",
     "an entry that clcache_load_named() finds by a name, so that it can ship without its source"},
    {"variant", "Variant", "a named list of macros with which a file is built, usually given in clcc.json"},
};

/* Prints a label, and beside it a text that starts at column `indent` and is wrapped at spaces. */
static void print_row(FILE *out, const char *label, size_t indent, const char *text)
{
    size_t column = 2 + strlen(label);
    fprintf(out, "  %s", label);
    if (column + 2 > indent)
        column = LINE_WIDTH;
    for (span rest = span_of(text), word; span_split(&rest, ' ', &word);) {
        if (column + 1 + word.size > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        size_t gap = column < indent ? indent - column : 1;
        fprintf(out, "%*s%.*s", (int)gap, "", SPAN_ARGS(word));
        column += gap + word.size;
    }
    fputc('\n', out);
}

/* Defines the terms that `text` uses, and frees it. */
static void print_terms(FILE *out, buffer *text)
{
    bool is_used[LENGTH(terms)];
    bool any_is_used = false;
    for (size_t i = LENGTH(terms); i-- > 0;) {
        is_used[i] = strcasestr(buffer_text(text), terms[i].stem) != NULL;
        any_is_used |= is_used[i];
        if (is_used[i])
            buffer_format(text, " %s", terms[i].definition);
    }
    if (any_is_used)
        fputs("\nTerms:\n", out);
    for (size_t i = 0; i < LENGTH(terms); i++)
        if (is_used[i])
            print_row(out, terms[i].term, TERM_WIDTH, terms[i].definition);
    buffer_free(text);
}

void help_print_overview(FILE *out)
{
    buffer text = {0};
    fputs("usage: clcc COMMAND [OPTION]... [OPERAND]...\n\n"
          "Compiles OpenCL kernels to machine code and keeps it in a cache, so that applications start "
          "without\n"
          "compiling.\n\n",
          out);
    for (const command *const *each = commands; *each; each++) {
        print_row(out, (*each)->name, COMMAND_WIDTH, (*each)->summary);
        buffer_format(&text, " %s", (*each)->summary);
    }
    print_terms(out, &text);
    fputs("\n\"clcc COMMAND --help\" lists a command's options; \"clcc --version\" gives the version.\n",
          out);
}

static void print_option(const option *row)
{
    buffer spelling = {0};
    if (row->letter)
        buffer_format(&spelling, "-%c%s", row->letter, row->name ? ", " : "");
    if (row->name)
        buffer_format(&spelling, "--%s", row->name);
    buffer_add_text(&spelling, row->prefix);
    if (row->argument)
        buffer_format(&spelling, "%s%s", row->prefix ? "" : " ", row->argument);
    print_row(stdout, buffer_text(&spelling), OPTION_WIDTH, row->help);
    buffer_free(&spelling);
}

void help_print_command(const command *self, const option *options, size_t count)
{
    buffer text = {0};
    printf("usage: clcc %s [OPTION]... %s\n\n%s.\n\n", self->name, self->operands, self->summary);
    buffer_format(&text, "%s %s", self->operands, self->summary);
    for (const option *row = options; row < options + count; row++) {
        print_option(row);
        buffer_format(&text, " %s", row->help);
    }
    print_terms(stdout, &text);
}
