/* The text of --help. Each help text ends by defining those of clcc's own terms that it uses. */
#ifndef CLCC_CLI_HELP_H
#define CLCC_CLI_HELP_H

#include "cli/command_table.h"

#include <stdio.h>

/* Prints the list of commands. */
void help_print_overview(FILE *out);

/* Prints one command's usage and options on stdout. */
void help_print_command(const command *self, const option *options, size_t count);

#endif
