#include "cli/command_table.h"

#define COMMAND(name) extern const command name##_command;
#include "cli/commands.def"
#undef COMMAND

const command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL,
};
