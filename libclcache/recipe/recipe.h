/* A recipe is everything that a program is made from: its sources, their headers and its options. Each file
 * is read once, and a recipe says nothing of any device.
 *
 * A unit is one source with its headers. A recipe is normally compiled from a snapshot (snapshot.h), which is
 * a copy of the bytes that were hashed. In an uncached build the driver gets the caller's own source and
 * options instead, and searches for the headers itself. */
#ifndef RECIPE_RECIPE_H
#define RECIPE_RECIPE_H

#include "base/digest.h"
#include "base/list.h"
#include "base/reason.h"
#include "clcache.h"
#include "recipe/embedded.h"
#include "recipe/options.h"

typedef LIST(clcache_input) input_list;

/* The limits of one unit. Clang stops at the same depth of includes. */
#define RECIPE_MAX_BYTES ((size_t)256 << 20)
enum { RECIPE_MAX_FILES = 65536, RECIPE_MAX_DEPTH = 200 };

typedef struct {
    buffer name;    /* for logs and depfiles; empty for a file of our own making */
    buffer label;   /* how the first include of it spelled its name, wherever the tree lies */
    buffer text;    /* with its includes rewritten; a NUL stands for the snapshot's folder */
    digest as_read; /* of the text before that, to tell a person which file changed */
    bool on_disk;
} recipe_file;

/* File 0 is the source itself. A rewritten include names its header by the index in `files`. */
typedef struct {
    LIST(recipe_file) files;
    buffer prelude; /* directives that go before the source */
    buffer options; /* without -I */
    bool is_spirv;
    bool uses_names; /* __FILE__ or -g puts the names in the program, and so in the key */

    /* What the driver gets in an uncached build. */
    buffer uncached_source;
    buffer uncached_options;
} recipe_unit;

typedef enum {
    RECIPE_BUILD,  /* clBuildProgram of one unit */
    RECIPE_LINK,   /* clCompileProgram of each unit, then clLinkProgram */
    RECIPE_COMPILE /* clCompileProgram of one unit */
} recipe_kind;

/* Whether the digest decides the program, from best to worst. */
typedef enum {
    RECIPE_KEYED,    /* it does, so the program can be cached */
    RECIPE_VOLATILE, /* the snapshot is right, but compiles to something else each time */
    RECIPE_OPAQUE    /* the snapshot may be wrong, so only an uncached build will do */
} recipe_certainty;

/* The places in which some drivers look for a header, and others do not. */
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

    /* Nothing from here on is in the digest. First, how an uncached build might differ from ours, because
     * there the driver searches for headers and splits the options by its own rules. */
    reason dispute;   /* why the driver might choose another header; usually empty */
    unsigned places;  /* the header_place bits of all that it must search to find every header */
    bool used_quotes; /* a header came from an -I folder, and one of those is in quotes */
    options_spelling spelling;

    bool is_embedded;             /* a source is embedded in the application, so there is no uncached build */
    bool has_options;             /* the last step got an options string, if only an empty one */
    const clcache_input *headers; /* the request's, borrowed for an uncached build */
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

/* The same, where `sources` has an item for each input. An item that is not empty is used in place of that
 * input's file. */
int recipe_resolve_embedded(const clcache_request *request, const recipe_extras *extras,
                            const embedded_source *sources, recipe *out, reason *why);

void recipe_free(recipe *self);
void recipe_file_free(recipe_file *file);
void recipe_set_link_options(recipe *self, const char *text);

/* Computes the digest. Needed again after a change of the kind, the units or the link options. False when
 * memory ran out at any point of the recipe's making. */
bool recipe_compute_digest(recipe *self);

/* Lowers the certainty to this level and records why, unless it is that low already. */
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

/* Serializes a recipe, for workers and recordings. `with_uncached` adds what an uncached build needs, which
 * refers to this machine's paths. */
void put_recipe(buffer *out, const recipe *self, bool with_uncached);
bool take_recipe(reader *in, recipe *out);

#endif
