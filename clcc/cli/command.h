/* How every command starts: it parses its options and opens the cache. */
#ifndef CLCC_CLI_COMMAND_H
#define CLCC_CLI_COMMAND_H

#include "clcache.h"
#include "cli/command_table.h"
#include "cli/output.h"

/* Reads the options, and --cache and --help, which every command has. Returns the operands, ended by NULL.
 * Exits after --help and after wrong usage. --cache sets CLCACHE_DIR, so that child processes follow it. */
char **command_parse(const command *self, int argc, char **argv, const option *options, size_t count);

/* Calls `visit` with the options of a command, without doing the command's work. */
typedef void options_visitor(const command *self, const option *options, size_t count);
void command_describe(const command *self, options_visitor *visit);

/* Opens the cache for reading and writing, and ignores CLCACHE_MODE, which is meant for applications. Exits
 * if one of the CLCACHE_* variables is malformed. */
clcache *command_open_cache(void);

/* Opens the cache in the mode that an application would get. It exits in the same case. */
clcache *command_open_application_cache(void);

#endif
