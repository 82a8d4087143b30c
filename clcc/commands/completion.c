/* `clcc completion`: writes the scripts for bash and zsh from the commands' own tables of options. */
#include "cli/command.h"

#include <stdio.h>
#include <string.h>

/* What the shell offers for a value. It is chosen by the start of the value's placeholder in the help, such
 * as FILE. */
typedef struct {
    const char *placeholder;
    const char *for_bash; /* options of compgen */
    const char *for_zsh;  /* an action of _arguments */
} value_kind;

#define WORDS(list) "-W '" list "'", "(" list ")"

static value_kind kind_of(const char *placeholder)
{
    static const value_kind kinds[] = {
        {"DIR", "-d", "_files -/"},
        {"FILE", "-f", "_files"},
        {"PATH", "-f", "_files"},
        {"[BUNDLE", "-f", "_files"},
        {"KEY|FILE", "-f", "_files"},
        {"-- COMMAND", "-c -f", "_normal"},
        {"WHICH", WORDS("all gpu cpu accelerator")},
        {"SHELL", WORDS("bash zsh")},
        {"WARNING", WORDS("error")},
        {"OPTION", WORDS("denorms-are-zero fast-relaxed-math finite-math-only kernel-arg-info mad-enable "
                         "no-signed-zeros opt-disable single-precision-constant unsafe-math-optimizations")},
    };
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (span_starts_with(span_of(placeholder), kinds[i].placeholder))
            return kinds[i];
    return (value_kind){placeholder, "-W ''", " "};
}

static void print_spellings(const option *row, const char *separator)
{
    if (row->letter)
        printf("-%c%s", row->letter, row->name ? separator : "");
    if (row->name)
        printf("--%s", row->name);
    if (row->prefix)
        fputs(row->prefix, stdout);
}

static void describe_to_bash(const command *self, const option *options, size_t count)
{
    printf("    %s)\n        offer=(%s)\n        [[ $word == -* ]] && offer=(-W '", self->name,
           kind_of(self->operands).for_bash);
    for (const option *row = options; row < options + count; row++) {
        print_spellings(row, " ");
        putchar(' ');
    }
    puts("')");
    for (const option *row = options; row < options + count; row++)
        if (row->prefix && row->argument)
            printf("        [[ $word == %s* ]] && offer=(-P %s %s) word=${word#%s}\n", row->prefix,
                   row->prefix, kind_of(row->argument).for_bash, row->prefix);
    puts("        case $previous in");
    for (const option *row = options; row < options + count; row++) {
        if (!row->argument || row->prefix)
            continue;
        fputs("        ", stdout);
        print_spellings(row, " | ");
        printf(") offer=(%s) ;;\n", kind_of(row->argument).for_bash);
    }
    puts("        esac\n        ;;");
}

static void print_bash(void)
{
    fputs("# Completion of clcc for bash, written by \"clcc completion bash\".\n"
          "_clcc() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} offer=(-W '')\n"
          "    # Bash makes three words of --option=value.\n"
          "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    [[ $word == = ]] && word=\n"
          "    ((COMP_CWORD == 1)) && offer=(-W '--help --version",
          stdout);
    for (const command *const *each = commands; *each; each++)
        printf(" %s", (*each)->name);
    puts("')\n    ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]} in");
    for (const command *const *each = commands; *each; each++)
        command_describe(*each, describe_to_bash);
    puts("    esac\n"
         "    COMPREPLY=()\n"
         "    # Bash itself knows best how to quote and to complete a path.\n"
         "    case $offer in\n"
         "    -f) compopt -o default ;;\n"
         "    -d) compopt -o dirnames ;;\n"
         "    *) mapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$word\") ;;\n"
         "    esac\n"
         "}\n"
         "complete -F _clcc clcc");
}

/* Prints text that goes between single quotes, and escapes the brackets and colons that _arguments would
 * interpret. */
static void print_for_zsh(const char *text)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
}

/* `value_syntax` is the suffix that tells _arguments how a value may follow the option. */
static void print_zsh_option(const option *row, const char *dashes, span spelling, const char *value_syntax)
{
    printf(" \\\n        '%s%s%.*s%s[", row->list ? "*" : "", dashes, SPAN_ARGS(spelling),
           row->argument ? value_syntax : "");
    print_for_zsh(row->help);
    putchar(']');
    if (row->argument) {
        putchar(':');
        print_for_zsh(row->argument);
        printf(":%s", kind_of(row->argument).for_zsh);
    }
    putchar('\'');
}

static void describe_to_zsh(const command *self, const option *options, size_t count)
{
    printf("%s)\n    _arguments -S", self->name);
    for (const option *row = options; row < options + count; row++) {
        if (row->letter)
            print_zsh_option(row, "-", (span){&row->letter, 1}, "+");
        if (row->name)
            print_zsh_option(row, "--", span_of(row->name), "=");
        if (row->prefix)
            print_zsh_option(row, "", span_of(row->prefix), "-");
    }
    /* For `clcc run`, a second colon makes zsh complete the rest of the line as a command of its own. */
    if (self->max_operands > 0)
        printf(" \\\n        '*:%soperand:%s'", span_starts_with(span_of(self->operands), "-- ") ? ":" : "",
               kind_of(self->operands).for_zsh);
    puts("\n    ;;");
}

static void print_zsh(void)
{
    puts(
        "#compdef clcc\n# Completion of clcc for zsh, written by \"clcc completion zsh\".\nlocal -a names=(");
    for (const command *const *each = commands; *each; each++) {
        printf("    '%s:", (*each)->name);
        print_for_zsh((*each)->summary);
        puts("'");
    }
    puts(")\n"
         "if ((CURRENT == 2)); then\n"
         "    _describe command names\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    for (const command *const *each = commands; *each; each++)
        command_describe(*each, describe_to_zsh);
    puts("esac");
}

static int run(const command *self, int argc, char **argv)
{
    const char *shell = *command_parse(self, argc, argv, NULL, 0);
    if (strcmp(shell, "bash") == 0)
        print_bash();
    else if (strcmp(shell, "zsh") == 0)
        print_zsh();
    else
        return complain(EXIT_USAGE, "there is completion for bash and zsh, not for \"%s\"", shell);
    return EXIT_DONE;
}

const command completion_command = {
    "completion", "SHELL", "Print the completion script for bash or zsh", 1, 1, run};
