/* Makes a recipe from a request: reads its options and its sources, and prepares its uncached build. */
#include "base/clock.h"
#include "base/file.h"
#include "recipe/includes.h"
#include "recipe/options.h"
#include "recipe/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Appends "NAME=VALUE" as a directive. */
static void add_definition(buffer *out, span definition)
{
    span name;
    bool has_value = span_contains(definition, "=");
    if (span_split(&definition, '=', &name))
        buffer_format(out, "#define %.*s %.*s\n", SPAN_ARGS(name),
                      SPAN_ARGS(has_value ? definition : span_of("1")));
}

/* The macros of -D and -U, as directives. Drivers keep or strip the quotes of "x.h" and \"x.h\", and only
 * those that leave a string can include it, so both spellings count as that string. */
static void add_option_macros(buffer *out, span options)
{
    for (span word; options_next(&options, &word);) {
        if (span_starts_with(word, "-U"))
            buffer_format(out, "#undef %.*s\n", SPAN_ARGS(span_from(word, 2)));
        if (!span_starts_with(word, "-D"))
            continue;
        buffer definition = {0};
        const char *equals = memchr(word.data, '=', word.size);
        for (const char *c = word.data + 2; c < word.data + word.size; c++) {
            bool in_name = !equals || c < equals;
            if (*c != '\\' && *c != '\n' && !(in_name && *c == '"'))
                buffer_add(&definition, c, 1);
        }
        add_definition(out, buffer_span(&definition));
        /* Some drivers strip the quotes, so the scanner must see any special name between them. */
        for (span rest = buffer_span(&definition), piece; span_split(&rest, '"', &piece);)
            buffer_format(out, ";%.*s\n", SPAN_ARGS(piece));
        out->failed |= definition.failed;
        buffer_free(&definition);
    }
}

/* Adds a command line's -I and -D. A definition that not every driver's options string can hold becomes a
 * #define before the source. */
static int add_extras(const recipe_extras *extras, build_options *options, recipe_unit *unit, reason *why)
{
    EACH (folder, extras->folders) {
        options_add_folder(options, span_of(*folder));
        buffer_format(&unit->uncached_options, options_can_hold(span_of(*folder)) ? "-I%s " : "-I\"%s\" ",
                      *folder);
    }
    EACH (define, extras->defines) {
        span text = span_of(*define);
        if (text.size == 0 || **define == '=' || strpbrk(*define, "\r\n") || text.data[text.size - 1] == '\\')
            return fail(why, CLCACHE_INVALID_ARGUMENT,
                        "the definition \"%s\" is not NAME or NAME=VALUE on one line", *define);
        if (!options_can_hold(text)) {
            add_definition(&unit->prelude, text);
            continue;
        }
        buffer_format(&options->kept, "%s-D%s", options->kept.size > 0 ? " " : "", *define);
        buffer_format(&unit->uncached_options, "-D%s ", *define);
    }
    return 0;
}

/* PyOpenCL ends each source with a constant of a new random name, to defeat the drivers' caches. */
static void drop_pyopencl_constant(buffer *text)
{
    static const char head[] = "\n\n__constant int pyopencl_defeat_cache_";
    static const char tail[] = " = 0;";
    enum { DIGITS = 32, SIZE = sizeof head - 1 + DIGITS + sizeof tail - 1 };
    if (text->size < SIZE)
        return;
    const char *start = text->data + text->size - SIZE;
    const char *digits = start + sizeof head - 1;
    if (span_starts_with(span_of(start), head) && strspn(digits, "0123456789abcdef") == DIGITS &&
        strcmp(digits + DIGITS, tail) == 0 && !memmem(text->data, text->size - SIZE, digits, DIGITS))
        buffer_truncate(text, text->size - SIZE);
}

static int read_source(const clcache_input *input, bool is_string, recipe_file *file, reason *why)
{
    const char *name = input->name ? input->name : "<source>";
    buffer_add_text(&file->name, name);
    buffer_add_text(&file->label, path_name(name));
    file->on_disk = !input->data;
    int error = 0;
    if (input->data)
        buffer_add_span(&file->text, input_text(input));
    else
        error = file_read(name, RECIPE_MAX_BYTES, &file->text);
    if (error == EFBIG)
        return fail(why, CLCACHE_TOO_LARGE, "%s is past the limit of %zu MiB", name, RECIPE_MAX_BYTES >> 20);
    if (error || file->text.failed)
        return fail(why, CLCACHE_UNREADABLE, "cannot read %s: %s", name,
                    file_strerror(error ? error : ENOMEM));

    span text = buffer_span(&file->text);
    if (text_is_spirv(text)) {
        file->as_read = digest_of(text);
        return 0;
    }
    /* Callers often count a string's terminator. Any other NUL in a string is left for the driver to judge.
     */
    while (is_string && text.size > 0 && text.data[text.size - 1] == '\0')
        text.size--;
    const char *problem = text_problem(is_string ? span_of(text.data) : text);
    if (problem)
        return fail(why, CLCACHE_NOT_TEXT, "%s %s", name, problem);
    buffer_truncate(&file->text, text.size);
    if (is_string)
        drop_pyopencl_constant(&file->text);
    return 0;
}

/* A file goes to the driver as an #include of its path, so that the driver searches that file's folder first.
 */
static void set_uncached_source(recipe_unit *unit, const recipe_file *root, bool is_string)
{
    buffer_add_span(&unit->uncached_source, buffer_span(&unit->prelude));
    const char *name = buffer_text(&root->name);
    buffer path = {0};
    path_add_absolute(&path, root->on_disk ? name : NULL);
    if (path.size > 0 && !strpbrk(buffer_text(&path), "\"\r\n")) {
        /* The time makes the text new: Rusticl 22.3 keys its own cache by the text, and ignores its includes.
         */
        buffer_format(&unit->uncached_source, "#include \"%s\"\n/* %" PRIu64 " */\n", buffer_text(&path),
                      clock_wall());
    } else {
        if (!is_string) {
            buffer_add_text(&unit->uncached_source, "#line 1 ");
            text_add_literal(&unit->uncached_source, span_of(name));
            buffer_add_text(&unit->uncached_source, "\n");
        }
        buffer_add_span(&unit->uncached_source, buffer_span(&root->text));
    }
    buffer_free(&path);
}

/* Finds the headers of `root`, which is the source, and moves it and them into the unit. */
static int follow(tree files, recipe_unit *unit, recipe_file root, const build_options *options, reason *why)
{
    recipe *self = files.owner;
    bool is_string = files.is_string;
    files.folders = buffer_span(&options->folders);
    files.totals.is_cplusplus = options->is_cplusplus;
    buffer given = {0};
    add_option_macros(&given, buffer_span(&options->kept));
    buffer_add_span(&given, buffer_span(&unit->prelude));
    if (tree_add(&files, root, 0)) {
        tree_node(&files, 0)->embedded_as = files.embedded != NULL;
        /* Clang warns of #pragma once in its main file. An uncached build includes the source and gets no
         * such warning, so ours must not fail for it. */
        if (!is_string && tree_node(&files, 0)->scan.has_once &&
            span_contains(buffer_span(&options->kept), "-Werror"))
            buffer_add_text(&unit->prelude,
                            "#pragma clang diagnostic ignored \"-Wpragma-once-outside-header\"\n");
        includes_follow(&files, buffer_span(&given), unit);
    }
    EACH (each, files.nodes)
        self->used_quotes |= options->has_quoted_folder && each->found_under > 0;
    unit->uses_names = files.totals.uses_names || options->has_debug_info;
    unit->files.failed |= given.failed;

    int error = 0;
    if (files.excess.text[0] && is_string)
        recipe_doubt(self, RECIPE_OPAQUE, "%s", files.excess.text);
    else if (files.excess.text[0])
        error = fail(why, CLCACHE_TOO_LARGE, "%s", files.excess.text);
    buffer_free(&given);
    tree_free(&files);
    return error;
}

static int resolve_unit(recipe *self, const clcache_request *request, const clcache_input *input,
                        const recipe_extras *extras, const embedded_source *embedded, reason *why)
{
    recipe_unit *unit = PUSH(self->units);
    if (!unit)
        return CL_OUT_OF_HOST_MEMORY;
    build_options options = {0};
    recipe_file root = {0};
    bool is_string = input->data && !extras->in_place;
    int error = add_extras(extras, &options, unit, why);
    const char *strings[] = {request->options, input->options};
    for (size_t i = 0; i < LENGTH(strings); i++) {
        options_add(&options, span_of(strings[i]));
        buffer_add_text(&unit->uncached_options, i > 0 && strings[i] ? " " : "");
        buffer_add_text(&unit->uncached_options, strings[i]);
    }
    buffer_add_span(&unit->options, buffer_span(&options.kept));
    unit->options.failed |= options.kept.failed || options.folders.failed;
    if (options.spelling > self->spelling)
        self->spelling = options.spelling;
    if (options.unknown.size > 0)
        recipe_doubt(self, RECIPE_OPAQUE, "the option %.*s might read a file", SPAN_ARGS(options.unknown));

    const embedded_file *copy = embedded ? embedded->files.items : NULL;
    clcache_input in_memory = {0};
    if (copy)
        in_memory =
            (clcache_input){buffer_text(&copy->name), buffer_text(&copy->text), .size = copy->text.size};
    self->is_embedded |= copy != NULL;
    if (!error)
        error = read_source(copy ? &in_memory : input, is_string, &root, why);
    unit->is_spirv = text_is_spirv(buffer_span(&root.text));
    bool is_text = !error && !unit->is_spirv;
    if (is_text && !copy)
        set_uncached_source(unit, &root, is_string);
    if (is_text && (root.text.size > RECIPE_MAX_BYTES || strlen(buffer_text(&root.text)) < root.text.size)) {
        recipe_doubt(self, RECIPE_OPAQUE, "the source holds a NUL or is past the limit of %zu MiB",
                     RECIPE_MAX_BYTES >> 20);
        is_text = false;
    }
    if (is_text)
        error = follow((tree){self, .is_string = is_string, .embedded = copy ? embedded : NULL,
                              .searches = extras->searches},
                       unit, root, &options, why);
    else if (!APPEND(unit->files, root))
        recipe_file_free(&root);
    options_free(&options);
    return error;
}

static int check_request(const clcache_request *request, reason *why)
{
    if (!request || !request->inputs || request->num_inputs == 0)
        return fail(why, CLCACHE_INVALID_ARGUMENT, "the request has no input");
    for (size_t i = 0; i < request->num_inputs; i++)
        if (!request->inputs[i].name && !request->inputs[i].data)
            return fail(why, CLCACHE_INVALID_ARGUMENT, "input %zu has neither a path nor a source", i);
    for (size_t i = 0; i < request->num_headers; i++)
        if (!request->headers || !request->headers[i].name || !request->headers[i].data)
            return fail(why, CLCACHE_INVALID_ARGUMENT, "header %zu lacks its name or its data", i);
    return 0;
}

int recipe_resolve(const clcache_request *request, const recipe_extras *extras, recipe *out, reason *why)
{
    return recipe_resolve_embedded(request, extras, NULL, out, why);
}

int recipe_resolve_embedded(const clcache_request *request, const recipe_extras *extras,
                            const embedded_source *sources, recipe *out, reason *why)
{
    static const recipe_extras none = {0};
    *out = (recipe){0};
    int error = check_request(request, why);
    if (error)
        return error;
    out->kind = request->num_inputs > 1 || request->link_options ? RECIPE_LINK : RECIPE_BUILD;
    out->has_options = request->options || request->link_options;
    out->headers = request->headers;
    out->num_headers = request->num_headers;
    recipe_set_link_options(out, request->link_options);
    for (size_t i = 0; !error && i < request->num_inputs; i++)
        error = resolve_unit(out, request, &request->inputs[i], extras ? extras : &none,
                             sources ? &sources[i] : NULL, why);
    /* A command line and a manifest are split by our rules, on every driver. */
    if (extras)
        out->spelling = SPELLING_PLAIN;
    if (error == CL_OUT_OF_HOST_MEMORY || (!error && !recipe_compute_digest(out)))
        return fail(why, CL_OUT_OF_HOST_MEMORY, "out of memory while reading the sources");
    return error;
}
