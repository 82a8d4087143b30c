/* A recipe: everything that a program is made from, read once, with its includes resolved. Knows no device.
 */
#ifndef RECIPE_RECIPE_H
#define RECIPE_RECIPE_H

#include "base/digest.h"
#include "base/list.h"
#include "base/reason.h"
#include "clcache.h"
#include "recipe/embedded.h"
#include "recipe/options.h"

typedef LIST(clcache_input) input_list;

/* For each source with its headers. Clang stops at the same depth. */
#define RECIPE_MAX_BYTES ((size_t)256 << 20)
enum { RECIPE_MAX_FILES = 65536, RECIPE_MAX_DEPTH = 200 };

typedef struct {
    buffer name;    /* for logs and depfiles; empty for a file of our own making */
    buffer label;   /* the same in every copy of the tree: how it was first included */
    buffer text;    /* with its includes rewritten; a NUL stands for the snapshot's folder */
    digest as_read; /* of the text before that, to tell a person which file changed */
    bool on_disk;
} recipe_file;

/* One source. File 0 is the source itself, and an include names another by its index. */
typedef struct {
    LIST(recipe_file) files;
    buffer prelude; /* directives that go before the source */
    buffer options; /* without -I */
    bool is_spirv;
    bool uses_names; /* __FILE__ or -g puts the names in the program, and so in the key */

    /* What to hand a driver that has to search for itself. */
    buffer plain_source;
    buffer plain_options;
} recipe_unit;

typedef enum {
    RECIPE_BUILD,  /* clBuildProgram of one unit */
    RECIPE_LINK,   /* clCompileProgram of each unit, then clLinkProgram */
    RECIPE_COMPILE /* clCompileProgram of one unit */
} recipe_kind;

typedef enum {
    RECIPE_KEYED,
    RECIPE_VOLATILE, /* the snapshot is right, but compiles to something else each time */
    RECIPE_OPAQUE    /* only a plain build is right */
} recipe_certainty;

/* Where not every driver looks for a header. */
typedef enum {
    PLACE_WORKDIR_OF_SOURCE = 1, /* the working directory, for a name in quotes in the source itself */
    PLACE_WORKDIR = 2,           /* the working directory, for any other include */
    PLACE_MEMORY_IN_BRACKETS = 4 /* the headers in memory, for a name in angle brackets */
} header_place;

typedef struct {
    recipe_kind kind;
    LIST(recipe_unit) units;
    buffer link_options;
    digest digest;
    recipe_certainty certainty;
    reason doubt; /* why it is not RECIPE_KEYED */

    /* What a driver that searches and splits for itself might do otherwise. None of this is in the digest. */
    reason dispute;   /* why it might choose another header; empty as a rule */
    unsigned places;  /* of header_place: it must search these to find every header */
    bool used_quotes; /* a header came from an -I folder, and one of those is in quotes */
    options_spelling spelling;

    bool is_embedded; /* a source came from the program itself, so there is no plain build; not in the digest
                       */
    bool has_options; /* the last step got an options string, if only an empty one; not in the digest */
    const clcache_input *headers; /* the request's, borrowed for a plain build */
    size_t num_headers;
} recipe;

/* What a command line adds to a request, without going through an options string's quoting. */
typedef struct {
    string_list defines; /* NAME or NAME=VALUE, before the request's options */
    string_list folders; /* searched before those of the request's options */
    bool in_place;       /* an input with data stands for the file of its name, as an editor's buffer does */
    header_search_note_list *searches; /* unless NULL, gains each include that was found */
} recipe_extras;

/* Reads the request's files; `extras` may be NULL. Free the recipe after an error too. */
int recipe_resolve(const clcache_request *request, const recipe_extras *extras, recipe *out, reason *why);

/* The same, where `sources` has an item for each input. One that is not empty stands for the input's file. */
int recipe_resolve_embedded(const clcache_request *request, const recipe_extras *extras,
                            const embedded_source *sources, recipe *out, reason *why);

void recipe_free(recipe *self);
void recipe_file_free(recipe_file *file);
void recipe_set_link_options(recipe *self, const char *text);

/* Computes the digests. Needed again after a change of the kind, the units or the link options. False when
 * memory ran out at any point of the recipe's making. */
bool recipe_seal(recipe *self);

/* Lowers the certainty, keeping the first reason for the lowest. */
#define recipe_doubt(self, level, ...)                                                  \
    ((self)->certainty < (level)                                                        \
         ? (void)((self)->certainty = (level), reason_set(&(self)->doubt, __VA_ARGS__)) \
         : (void)0)

/* The bytes of an input that has data. */
span input_text(const clcache_input *input);

/* Whether a computed #include relies on a macro that these options define or remove. */
bool recipe_computes_with(const recipe *self, span options);

/* The first source's name. */
const char *recipe_name(const recipe *self);
bool recipe_has_option(const recipe *self, const char *option);

/* Appends a line of "label<tab>value" for each thing in the digest. */
void recipe_describe(const recipe *self, buffer *lines);

/* For workers and recordings. `with_plain` adds what a plain build needs, which holds places and no content.
 */
void put_recipe(buffer *out, const recipe *self, bool with_plain);
bool take_recipe(reader *in, recipe *out);

#endif
