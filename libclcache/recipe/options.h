/* OpenCL build options. */
#ifndef RECIPE_OPTIONS_H
#define RECIPE_OPTIONS_H

#include "base/buffer.h"

/* How far drivers agree on where one option ends and the next begins, from best to worst. */
typedef enum {
    SPELLING_PLAIN,           /* all agree */
    SPELLING_ODD_DEFINITIONS, /* they may differ on -D and -I, because of a tab, a line break or quotes */
    SPELLING_ODD              /* they may differ on any option */
} options_spelling;

typedef struct {
    buffer kept;    /* all but -I, one space apart, with -D and -U joined to their names */
    buffer folders; /* each -I folder without its quotes, ended by a NUL */
    span unknown;   /* the first option that might read a file */
    options_spelling spelling;
    bool is_cplusplus; /* C++ for OpenCL */
    bool has_debug_info;
    bool has_quoted_folder;
} build_options;

/* Takes the next word off the front of *rest. Spaces between double quotes do not end it. */
bool options_next(span *rest, span *word);

/* Adds an options string, which must outlive `self`. */
void options_add(build_options *self, span text);
void options_add_folder(build_options *self, span folder);
void options_free(build_options *self);

/* Whether an options string can hold this text as it is, on every driver. */
bool options_can_hold(span text);

#endif
