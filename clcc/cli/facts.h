/* Facts, for people and for scripts. */
#ifndef CLCC_CLI_FACTS_H
#define CLCC_CLI_FACTS_H

#include "base/fact.h"
#include "cli/command.h"

void facts_print(span facts);

/* An array of {"label", "value"}: labels can repeat. */
json_t *facts_json(span facts);

#endif
