#include "cli/command.h"
#include "cli/terminal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void print_help(FILE *out)
{
    fputs("usage: clcc COMMAND [OPTION]... [OPERAND]...\n\n"
          "Compiles OpenCL kernels to finished machine code, and keeps it in a cache.\n\n",
          out);
    for (const command *const *each = commands; *each; each++)
        if ((*each)->summary)
            fprintf(out, "  %-9s %s\n", (*each)->name, (*each)->summary);
    fputs("\n\"clcc COMMAND --help\" lists a command's options; \"clcc --version\" gives the version.\n",
          out);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
        return EXIT_DONE;
    }
    if (strcmp(name, "--version") == 0) {
        puts("clcc " CLCACHE_VERSION);
        return EXIT_DONE;
    }
    for (const command *const *each = commands; *each; each++)
        if (strcmp(name, (*each)->name) == 0)
            return (*each)->run(*each, argc - 1, argv + 1);
    return complain(EXIT_USAGE, "unknown command \"%s\"; \"clcc --help\" lists them", name);
}

int main(int argc, char **argv)
{
    terminal_protect();
    int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(status ? status : EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    return status;
}
