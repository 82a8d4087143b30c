#include "plan/manifest.h"

#include "base/file.h"
#include "driver/launch_size.h"
#include "plan/unmatched_keys.h"
#include "recipe/options.h"
#include "recipe/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SIZE = 16 << 20 };

typedef struct {
    manifest *manifest;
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

static bool check_string(checker *self, json_t *value)
{
    return json_is_string(value) || because(&self->mistake, "must be a string");
}

static bool check_flag(checker *self, json_t *value)
{
    return json_is_boolean(value) || because(&self->mistake, "must be true or false");
}

static bool check_options(checker *self, json_t *value)
{
    if (!check_string(self, value))
        return false;
    span rest = span_of(json_string_value(value));
    if (span_contains(rest, "\xC2\xA0-"))
        return because(&self->mistake, "has a no-break space between two options; type a plain space");
    for (span word; options_next(&rest, &word);)
        if (span_starts_with(word, "-I"))
            return because(&self->mistake, "has -I; list folders under \"include\", relative to this file");
    return true;
}

/* A folder may be made by a later step of a build, so its absence is no error. */
static bool check_folders(checker *self, json_t *value)
{
    if (!check_strings(self, value))
        return false;
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *folder = json_string_value(json_array_get(value, i));
        buffer path = {0};
        buffer_format(&path, "%s%s/.", folder[0] == '/' ? "" : buffer_text(&self->manifest->folder),
                      *folder ? folder : ".");
        if (access(buffer_text(&path), F_OK) != 0)
            print_notice("warning: in %s, \"include\" names \"%s\": %s", buffer_text(&self->manifest->path),
                         folder, strerror(errno));
        buffer_free(&path);
    }
    return true;
}

static bool check_sizes(checker *self, json_t *value)
{
    buffer launch_sizes = {0};
    bool sound = check_strings(self, value);
    for (size_t i = 0; sound && i < json_array_size(value); i++) {
        const char *text = json_string_value(json_array_get(value, i));
        buffer_truncate(&launch_sizes, 0);
        if (!launch_sizes_add_local(&launch_sizes, span_of(text)))
            sound = because(&self->mistake, "has \"%s\", which is not [KERNEL=]X[,Y[,Z]]", text);
    }
    buffer_free(&launch_sizes);
    return sound;
}

static bool check_variants(checker *self, json_t *value)
{
    if (span_is(span_of(json_string_value(value)), "gemm"))
        return true;
    if (json_object_size(value) == 0)
        return because(&self->mistake,
                       "must give a list of macros for each name, as in {\"small\": [\"N=8\"]}");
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

/* Where a setting is allowed, as the checker's depth: at the top level, or at "files".KEY.SETTING. */
enum { ANYWHERE = 0, AT_TOP = 1, FOR_FILE = 3 };

/* clcc.schema.json describes the same settings to editors, and must be kept in step. */
static const struct {
    const char *name;
    bool (*check)(checker *self, json_t *value);
    size_t depth;
} keys[] = {
    {"options", check_options, ANYWHERE},
    {"include", check_folders, ANYWHERE},
    {"local_sizes", check_sizes, ANYWHERE},
    {"devices", check_strings, ANYWHERE},
    {"variants", check_variants, ANYWHERE},
    {"skip", check_flag, ANYWHERE},
    {"skip_kernels", check_strings, ANYWHERE},
    {"link", check_strings, FOR_FILE},
    {"link_options", check_options, FOR_FILE},
    {"files", check_files, AT_TOP},
    {"root", check_flag, AT_TOP},
    {"$schema", check_string, AT_TOP},
};

static bool check_setting(checker *self, const char *name, json_t *value)
{
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (strcmp(name, keys[i].name) == 0 && (keys[i].depth == ANYWHERE || keys[i].depth == self->depth))
            return keys[i].check(self, value);
    buffer known = {0};
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (keys[i].depth == ANYWHERE || keys[i].depth == self->depth)
            buffer_format(&known, "%s%s", known.size > 0 ? ", " : "", keys[i].name);
    reason_set(&self->mistake, "is not a key here; those are %s", buffer_text(&known));
    buffer_free(&known);
    return false;
}

static bool check_settings(checker *self, json_t *settings)
{
    if (!json_is_object(settings))
        return because(&self->mistake, "must be an object");
    const char *name;
    json_t *value;
    json_object_foreach (settings, name, value) {
        self->keys[self->depth++] = name;
        if (!check_setting(self, name, value))
            return false;
        self->depth--;
    }
    return true;
}

static void add_rule(manifest *self, const char *key, json_t *settings)
{
    must(APPEND(self->rules, (rule){self, key, settings, false, false}));
    patterns_add(&self->keys, key);
    self->unskips |= json_is_false(json_object_get(settings, "skip")) && strchr(key, '/');
    json_t *links = json_object_get(settings, "link");
    for (size_t i = 0; i < json_array_size(links); i++) {
        buffer path = {0};
        path_add_tidy(&path, json_string_value(json_array_get(links, i)));
        table_set(&self->linked, buffer_span(&path), 0);
        buffer_free(&path);
    }
}

static bool check_key(checker *self, const char *key)
{
    buffer path = {0};
    buffer_add_text(&path, "/");
    path_add_tidy(&path, key);
    buffer_add_text(&path, "/");
    bool is_below = !span_starts_with(buffer_span(&path), "//") && !span_contains(buffer_span(&path), "/../");
    buffer_free(&path);
    return is_below || because(&self->mistake, "must be a path below this file's folder");
}

static bool check_files(checker *self, json_t *value)
{
    if (!json_is_object(value))
        return because(&self->mistake, "must be an object, with a path or a pattern for each key");
    const char *key;
    json_t *settings;
    json_object_foreach (value, key, settings) {
        self->keys[self->depth++] = key;
        if (!check_key(self, key) || !check_settings(self, settings))
            return false;
        add_rule(self->manifest, key, settings);
        self->depth--;
    }
    patterns_index(&self->manifest->keys);
    key = find_unmatched_key(self->manifest);
    if (!key)
        return true;
    self->keys[self->depth++] = key;
    return because(&self->mistake,
                   "matches nothing; a key is a path or a shell pattern relative to this file's "
                   "folder, in which **/ stands for any number of folders");
}

/* Jansson does not keep the positions of values, so the line and column come from searching the text for each
 * key on the way down to the mistake. */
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
    fprintf(stderr, "%s:%zu:%td: error: %s %s\n", buffer_text(&self->manifest->path), line,
            place - line_start + 1, self->depth > 0 ? buffer_text(&trail) : "the manifest",
            self->mistake.text);
    buffer_free(&quoted);
    buffer_free(&trail);
}

static bool parse(checker *self)
{
    const char *path = buffer_text(&self->manifest->path);
    int error = file_read(path, MAX_SIZE, &self->text);
    const char *problem = error ? NULL : text_problem(buffer_span(&self->text));
    if (error == EFBIG)
        print_notice("%s is past the limit of %d MiB", path, MAX_SIZE >> 20);
    else if (error)
        print_notice("cannot read %s: %s", path, file_strerror(error));
    else if (problem)
        print_notice("%s %s", path, problem);
    if (error || problem)
        return false;
    text_normalize(&self->text);
    json_error_t syntax;
    json_t *json = self->manifest->json =
        json_loadb(buffer_text(&self->text), self->text.size, JSON_REJECT_DUPLICATES, &syntax);
    if (!json)
        fprintf(stderr, "%s:%d:%d: error: %s%s\n", path, syntax.line, syntax.column, syntax.text,
                json_error_code(&syntax) == json_error_invalid_syntax
                    ? " (JSON has no comments, and no comma after a last item)"
                    : "");
    else if (check_settings(self, json))
        return true;
    else
        report_mistake(self);
    return false;
}

/* Anyone can put a manifest in a folder such as /tmp, where it could add code to every build below that
 * folder. */
static bool is_untrusted(const char *folder, const struct stat *file)
{
    struct stat place;
    return file->st_uid != geteuid() && file->st_uid != 0 && stat(*folder ? folder : ".", &place) == 0 &&
           place.st_mode & S_IWOTH && place.st_uid != file->st_uid;
}

int manifest_load(const char *folder, manifest **out)
{
    manifest *self = must(calloc(1, sizeof *self));
    buffer_add_text(&self->folder, folder);
    buffer_format(&self->path, "%s" MANIFEST_NAME, folder);
    struct stat status;
    bool exists = lstat(buffer_text(&self->path), &status) == 0;
    if (exists && is_untrusted(folder, &status)) {
        exists = false;
        print_notice("warning: %s is not used: it is another user's, in a folder that anyone can write",
                     buffer_text(&self->path));
    }
    checker check = {.manifest = self};
    bool sound = !exists || parse(&check);
    buffer_free(&check.text);
    self->top = (rule){self, NULL, self->json, false, false};
    self->is_root = json_is_true(json_object_get(self->json, "root"));
    *out = exists && sound ? self : NULL;
    if (!*out)
        manifest_free(self);
    return sound ? EXIT_DONE : EXIT_USAGE;
}

void manifest_free(manifest *self)
{
    if (!self)
        return;
    buffer_free(&self->folder);
    buffer_free(&self->path);
    LIST_FREE(self->rules);
    patterns_free(&self->keys);
    table_free(&self->linked);
    json_decref(self->json);
    free(self);
}
