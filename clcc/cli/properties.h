/* Prints a list of properties, each a label and a value, as text or as JSON. */
#ifndef CLCC_CLI_PROPERTIES_H
#define CLCC_CLI_PROPERTIES_H

#include "base/property.h"
#include "cli/command.h"

void properties_print(span properties);

/* Returns an array of {"label", "value"}. It is not an object, because labels can repeat. */
json_t *properties_json(span properties);

#endif
