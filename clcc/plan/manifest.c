#include "plan/manifest.h"

#include "base/file.h"
#include "driver/shape.h"
#include "recipe/options.h"
#include "recipe/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SIZE = 16 << 20 };

typedef struct {
    const char *folder;
    buffer path;
    buffer text;
    const char *keys[4]; /* from the top down to the value being checked */
    size_t depth;
    reason mistake;
} checker;

static bool is_array_of_strings(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_string(json_array_get(value, i)))
            return false;
    return json_is_array(value);
}

static bool check_strings(checker *self, json_t *value)
{
    return is_array_of_strings(value) || because(&self->mistake, "must be an array of strings");
}

static bool check_flag(checker *self, json_t *value)
{
    return json_is_boolean(value) || because(&self->mistake, "must be true or false");
}

static bool check_options(checker *self, json_t *value)
{
    if (!json_is_string(value))
        return because(&self->mistake, "must be a string");
    span rest = span_of(json_string_value(value));
    for (span word; options_next(&rest, &word);)
        if (span_starts_with(word, "-I"))
            return because(&self->mistake, "has -I; list folders under \"include\", relative to this file");
    return true;
}

static bool check_sizes(checker *self, json_t *value)
{
    buffer shapes = {0};
    bool sound = check_strings(self, value);
    for (size_t i = 0; sound && i < json_array_size(value); i++) {
        const char *text = json_string_value(json_array_get(value, i));
        if (!shapes_add_local_size(&shapes, span_of(text)))
            sound = because(&self->mistake, "has \"%s\", which is not [KERNEL=]X[,Y[,Z]]", text);
    }
    buffer_free(&shapes);
    return sound;
}

static bool check_variants(checker *self, json_t *value)
{
    if (span_is(span_of(json_string_value(value)), "gemm"))
        return true;
    if (json_object_size(value) == 0)
        return because(&self->mistake, "must name sets of definitions, as in {\"small\": [\"N=8\"]}");
    if (json_object_size(value) > MANIFEST_MAX_VARIANTS)
        return because(&self->mistake, "is past the limit of %d", MANIFEST_MAX_VARIANTS);
    const char *name;
    json_t *definitions;
    json_object_foreach (value, name, definitions) {
        self->keys[self->depth++] = name;
        if (!check_strings(self, definitions))
            return false;
        for (size_t i = 0; i < json_array_size(definitions); i++)
            if (json_string_value(json_array_get(definitions, i))[0] == '-')
                return because(&self->mistake, "must hold NAME or NAME=VALUE, without -D");
        self->depth--;
    }
    return true;
}

static bool check_files(checker *self, json_t *value);

static const struct {
    const char *name;
    bool (*check)(checker *self, json_t *value);
    size_t only_at_depth; /* 0: both at the top and for a file */
} keys[] = {
    {"options", check_options, 0},      {"include", check_strings, 0},      {"local_sizes", check_sizes, 0},
    {"devices", check_strings, 0},      {"variants", check_variants, 0},    {"skip", check_flag, 0},
    {"link", check_strings, 3},         {"link_options", check_options, 3}, {"files", check_files, 1},
    {"skip_kernels", check_strings, 0},
};

static bool check_settings(checker *self, json_t *settings)
{
    if (!json_is_object(settings))
        return because(&self->mistake, "must be an object");
    const char *name;
    json_t *value;
    json_object_foreach (settings, name, value) {
        self->keys[self->depth++] = name;
        buffer known = {0};
        size_t found = LENGTH(keys);
        for (size_t i = 0; i < LENGTH(keys); i++)
            if (!keys[i].only_at_depth || keys[i].only_at_depth == self->depth) {
                buffer_format(&known, "%s%s", known.size > 0 ? ", " : "", keys[i].name);
                found = strcmp(name, keys[i].name) == 0 ? i : found;
            }
        reason_set(&self->mistake, "is not a key here; those are %s", buffer_text(&known));
        buffer_free(&known);
        if (found == LENGTH(keys) || !keys[found].check(self, value))
            return false;
        self->depth--;
    }
    return true;
}

static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static void add_name(void *user, const char *path, const char *name)
{
    (void)path;
    json_object_set_new_nocheck(user, name, json_true());
}

static bool matches_any(const char *pattern, json_t *names)
{
    if (json_object_get(names, pattern))
        return true;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        if (matches(pattern, json_object_iter_key(at)))
            return true;
    return false;
}

static bool check_files(checker *self, json_t *value)
{
    json_t *names = json_object();
    folder_each(*self->folder ? self->folder : ".", add_name, names);
    bool sound = json_is_object(value) ||
                 because(&self->mistake, "must be an object, with a file name or a pattern for each key");
    for (void *at = json_object_iter(value); sound && at; at = json_object_iter_next(value, at)) {
        self->keys[self->depth++] = json_object_iter_key(at);
        sound = matches_any(json_object_iter_key(at), names)
                    ? check_settings(self, json_object_iter_value(at))
                    : because(&self->mistake, "matches nothing in this folder");
        self->depth -= sound;
    }
    json_decref(names);
    return sound;
}

/* Jansson keeps no places, so the keys are searched for in turn. */
static void report_mistake(const checker *self)
{
    const char *text = buffer_text(&self->text);
    const char *place = text;
    buffer quoted = {0};
    buffer trail = {0};
    for (size_t i = 0; i < self->depth; i++) {
        buffer_truncate(&quoted, 0);
        buffer_format(&quoted, "\"%s\"", self->keys[i]);
        buffer_format(&trail, "%s%s", i > 0 ? "." : "", buffer_text(&quoted));
        for (const char *found = place; (found = strstr(found + 1, buffer_text(&quoted)));)
            if (found[quoted.size + strspn(found + quoted.size, " \t\n")] == ':') {
                place = found;
                break;
            }
    }
    size_t line = 1;
    const char *line_start = text;
    for (const char *at = text; at < place; at++)
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    fprintf(stderr, "%s:%zu:%td: error: %s %s\n", buffer_text(&self->path), line, place - line_start + 1,
            self->depth > 0 ? buffer_text(&trail) : "the manifest", self->mistake.text);
    buffer_free(&quoted);
    buffer_free(&trail);
}

static bool parse(checker *self, json_t **manifest)
{
    const char *path = buffer_text(&self->path);
    int error = file_read(path, MAX_SIZE, &self->text);
    if (error == ENOENT || error == ENOTDIR)
        return true;
    if (error == EFBIG)
        return complain(false, "%s is past the limit of %d MiB", path, MAX_SIZE >> 20);
    if (error)
        return complain(false, "cannot read %s: %s", path, file_strerror(error));
    const char *problem = text_problem(buffer_span(&self->text));
    if (problem)
        return complain(false, "%s %s", path, problem);
    text_normalize(&self->text);
    json_error_t syntax;
    *manifest = json_loadb(buffer_text(&self->text), self->text.size, JSON_REJECT_DUPLICATES, &syntax);
    if (!*manifest)
        fprintf(stderr, "%s:%d:%d: error: %s\n", path, syntax.line, syntax.column, syntax.text);
    else if (check_settings(self, *manifest))
        return true;
    else
        report_mistake(self);
    return false;
}

int manifest_load(const char *folder, json_t **manifest)
{
    checker self = {.folder = folder};
    buffer_format(&self.path, "%s" MANIFEST_NAME, folder);
    *manifest = NULL;
    bool sound = parse(&self, manifest);
    if (!sound) {
        json_decref(*manifest);
        *manifest = NULL;
    }
    buffer_free(&self.path);
    buffer_free(&self.text);
    return sound ? EXIT_DONE : EXIT_USAGE;
}

static void add_strings(buffer *list, json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        *(const char **)must(PUSH(const char *, *list)) = json_string_value(json_array_get(array, i));
}

static void apply(json_t *settings, file_settings *out)
{
    const char *options = NULL;
    json_t *folders = NULL;
    json_t *links = NULL;
    json_t *sizes = NULL;
    int skip = out->skip;
    json_unpack(settings, "{s?s, s?o, s?o, s?o, s?s, s?o, s?o, s?b}", "options", &options, "include",
                &folders, "link", &links, "local_sizes", &sizes, "link_options", &out->link_options,
                "devices", &out->devices, "variants", &out->variants, "skip", &skip);
    out->skip = skip;
    if (options)
        buffer_format(&out->options, "%s ", options);
    add_strings(&out->folders, folders);
    add_strings(&out->links, links);
    add_strings(&out->skipped_kernels, json_object_get(settings, "skip_kernels"));
    for (size_t i = 0; i < json_array_size(sizes); i++)
        shapes_add_local_size(&out->shapes, span_of(json_string_value(json_array_get(sizes, i))));
}

void manifest_settings(json_t *manifest, const char *name, file_settings *out)
{
    *out = (file_settings){0};
    if (!manifest)
        return;
    apply(manifest, out);
    const char *pattern;
    json_t *settings;
    json_object_foreach (json_object_get(manifest, "files"), pattern, settings) {
        if (matches(pattern, name))
            apply(settings, out);
        /* What is linked into another file is no program of its own. */
        json_t *links = json_object_get(settings, "link");
        for (size_t i = 0; i < json_array_size(links); i++)
            out->skip |= strcmp(json_string_value(json_array_get(links, i)), name) == 0;
    }
}

void file_settings_free(file_settings *self)
{
    buffer_free(&self->options);
    buffer_free(&self->folders);
    buffer_free(&self->links);
    buffer_free(&self->shapes);
    buffer_free(&self->skipped_kernels);
}
