/* The table of vendors. A row says how to recognise one driver, and what besides the program decides the code
 * that it makes: environment variables, files, compiler libraries, and its ways of finding headers. */
#ifndef DRIVER_VENDOR_H
#define DRIVER_VENDOR_H

#include "driver/driver.h"

/* Makes a list of texts that ends with NULL. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The environment variables of a driver. Each list is made by NAMES(), or is NULL. An item matches each
 * "NAME=VALUE" that starts with it, so an item that ends with "=" matches exactly one name. */
typedef struct {
    const char *const *counted;  /* all that the driver may read; they are in the key unless harmless */
    const char *const *harmless; /* those among them that are known to leave the code alone */
    const char *const *options;  /* those among them that hold more build options */
    const char *const *unkeyed;  /* those among them that make the driver read or run what we cannot see */
    bool reads_options_once;     /* it reads `options` at its start, like the rest, and not at each build */
    bool start_decides_results;  /* a variable that it reads at its start is known to change results */
} variable_rules;

typedef struct {
    const char *maker;    /* part of CL_PLATFORM_VENDOR */
    const char *platform; /* part of CL_PLATFORM_NAME, which some drivers let a user change */
    bool shares_maker;    /* another row has this maker, so the platform's name must match as well */
    cl_device_type type;  /* 0 matches any type */
    const driver *driver;
    const variable_rules *variables;

    /* The name of a file of "NAME = VALUE" lines that the driver reads in the working directory, or else
     * beside its library. The names are those of its variables. The list has the lines that only repeat a
     * default, as "NAME=VALUE". */
    const char *settings_file;
    const char *const *default_settings;

    /* If one of these files exists, the driver may do something that cannot be keyed. */
    const char *const *unkeyed_files;

    /* The compiler libraries that the driver loads with dlopen(). Those that it links to need not be
     * listed. */
    const char *const *loaded_compilers;

    /* The places where the driver may not look for a header, as header_place bits. Nothing is assumed about
     * the order in which any driver searches. */
    unsigned unsearched;
    /* A driver whose identity contains this text ignores an -I folder that is in quotes. */
    const char *skips_quoted_folders;

    /* The driver removes the quotes from -DNAME="text", or from -DNAME=\"text\", so that "#include NAME" does
     * not name a header. */
    bool strips_quotes;
    bool strips_escaped_quotes;

    bool splits_definitions_at_any_space; /* a tab or a line break ends a -D or -I, as a space does */

    /* The driver calls a context's error callback for each call that fails, so we avoid calls that we know
     * would fail. */
    bool reports_failed_calls;

    /* Whether the driver was told to compile for a named CPU, so that the host's CPU does not matter. */
    bool (*has_fixed_target)(span platform_version);

    /* Sets the device's doubt for causes that the lists of variables cannot express. */
    void (*examine)(device_info *device);
} vendor;

/* The table of vendors, ended by NULL. */
extern const vendor *const vendors[];

/* Finds a device's row. A driver that has none gets a row that assumes nothing about it. */
const vendor *vendor_find(span maker, span platform, cl_device_type type);

/* Whether the text equals an item of a list that NAMES() made. The list may be NULL. */
bool list_contains(const char *const *list, span text);

/* Whether the text starts with an item of such a list. */
bool list_matches(const char *const *list, const char *text);

/* Whether a variable chooses one of PoCL's fixed CPU baselines. Such a value is no secret, so it need not be
 * scrubbed. */
bool vendor_names_baseline(span name, span value);

#endif
