#include "cli/command.h"
#include "cli/help.h"
#include "cli/terminal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static int run(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        help_print_overview(stdout);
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
