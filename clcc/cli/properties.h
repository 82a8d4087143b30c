/* Properties, for people and for scripts. */
#ifndef CLCC_CLI_PROPERTIES_H
#define CLCC_CLI_PROPERTIES_H

#include "base/property.h"
#include "cli/command.h"

void properties_print(span properties);

/* An array of {"label", "value"}: labels can repeat. */
json_t *properties_json(span properties);

#endif
