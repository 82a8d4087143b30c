/* How each vendor's driver is recognised, and what besides a program decides the code that it makes. */
#ifndef DRIVER_VENDOR_H
#define DRIVER_VENDOR_H

#include "driver/driver.h"

/* Makes a list of texts that ends with NULL. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each list ends with NULL, and may be NULL. An item matches each "NAME=VALUE" that starts with it, so one
 * that ends with "=" is a whole name. */
typedef struct {
    const char *const *counted;  /* all that the driver may read; they are in the key unless harmless */
    const char *const *harmless; /* those among them that are known to leave the code alone */
    const char *const *options;  /* those among them that hold more build options */
    const char *const *unkeyed;  /* those among them that make the driver read or run what we cannot see */
    bool reads_options_once;     /* at its start, as it does the rest, and not at each build */
    bool start_decides_results;  /* what it reads at its start is known to change what kernels compute */
} variable_rules;

typedef struct {
    const char *maker;    /* part of CL_PLATFORM_VENDOR */
    const char *platform; /* part of CL_PLATFORM_NAME, which some drivers let a user change */
    bool shares_maker;    /* another row has this maker, so the platform's name must match as well */
    cl_device_type type;  /* 0: any */
    const driver *driver;
    const variable_rules *variables;

    /* A file of "NAME = VALUE" lines with the variables' names, in the working directory or else beside the
     * driver's library, and the lines that change nothing, as "NAME=VALUE". */
    const char *settings_file;
    const char *const *default_settings;

    /* Files that make the driver do what we cannot key, by being there. */
    const char *const *unkeyed_files;

    /* Compiler libraries that it loads by name. Those that it links to are found without a list. */
    const char *const *loaded_compilers;

    /* Where it may not look for a header, as header_place bits, and the versions that skip a quoted folder,
     * as part of their identity. No order of search is assumed of any driver. */
    unsigned unsearched;
    const char *skips_quoted_folders;

    /* It removes the quotes of -DNAME="text", and of -DNAME=\"text\", so that no header's name is left. */
    bool strips_quotes;
    bool strips_escaped_quotes;

    bool splits_definitions_at_any_space; /* a tab or a line break ends a -D or -I, as a space does */

    /* It calls a context's error callback for each call that fails, so we make none that we know would. */
    bool reports_failed_calls;

    /* Whether it was told to compile for a named CPU, and so not for the host's. */
    bool (*has_fixed_target)(span platform_version);

    /* Sets the doubts that the lists of variables cannot express. */
    void (*examine)(target *device);
} vendor;

/* The table of vendors, ended by NULL. */
extern const vendor *const vendors[];

/* Finds a device's row. A driver that has none gets a row that assumes nothing about it. */
const vendor *vendor_find(span maker, span platform, cl_device_type type);

/* Whether the text equals an item of a list that NAMES() made. The list may be NULL. */
bool list_contains(const char *const *list, span text);

/* Whether the text starts with an item of such a list. */
bool list_matches(const char *const *list, const char *text);

/* Whether this "NAME=VALUE" chooses a CPU by one of the driver's own few words, which are no secret. */
bool vendor_names_baseline(span name, span value);

#endif
