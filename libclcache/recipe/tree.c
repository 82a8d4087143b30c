#include "recipe/tree.h"

#include "base/file.h"
#include "recipe/text.h"

#include <errno.h>
#include <string.h>

typedef struct {
    size_t depth;
    size_t found_under;
    span spelled;
    buffer path;
    bool imports;
    bool is_in_workdir;
    size_t index;
    reason *why;
} search;

node *tree_node(const tree *self, size_t index)
{
    return self->nodes.items + index;
}

bool tree_add(tree *self, recipe_file file, size_t depth)
{
    if (!text_normalize(&file.text))
        recipe_doubt(self->owner, RECIPE_OPAQUE, "%s has a backslash before a line end of LF and then CR",
                     buffer_text(&file.name));
    file.as_read = digest_of(buffer_span(&file.text));
    node *added = file.text.failed ? NULL : PUSH(self->nodes);
    if (!added) {
        self->nodes.failed = true;
        recipe_file_free(&file);
        return false;
    }
    *added = (node){file, .depth = depth};
    self->bytes += file.text.size;
    scan_text(buffer_span(&file.text), buffer_text(&file.name), self->owner, &self->totals, &added->scan);
    EACH (found, added->scan.marks) {
        added->searches |= found->kind <= MARK_HAS_INCLUDE;
        added->continues |= found->kind == MARK_INCLUDE_NEXT;
    }
    self->nodes.failed |= added->scan.marks.failed || added->scan.spliced.text.failed;
    return !self->nodes.failed;
}

/* The part of a path up to its last slash, inclusive. */
static span folder_of(span path)
{
    while (path.size > 0 && path.data[path.size - 1] != '/')
        path.size--;
    return path;
}

bool tree_stat_folder(span path, struct stat *status)
{
    buffer folder = {0};
    buffer_add_span(&folder, folder_of(path));
    buffer_add_text(&folder, ".");
    bool found = stat(buffer_text(&folder), status) == 0;
    buffer_free(&folder);
    return found;
}

bool tree_in_one_folder(span a, span b)
{
    struct stat first;
    struct stat second;
    return span_equal(folder_of(a), folder_of(b)) ||
           (tree_stat_folder(a, &first) && tree_stat_folder(b, &second) && file_same(&first, &second));
}

/* A file has one copy, by whichever path it is reached, because #pragma once needs that. One copy is right
 * only if the file's own includes find the same headers from each path. */
static header_status meet_again(tree *self, const search *wanted)
{
    const node *known = tree_node(self, wanted->index);
    bool moved = known->file.on_disk && known->searches &&
                 !tree_in_one_folder(buffer_span(&known->file.name), buffer_span(&wanted->path));
    if (moved || (known->continues && known->found_under != wanted->found_under))
        recipe_doubt(self->owner, RECIPE_OPAQUE,
                     "%s is also reached as %s, where its includes may find other files",
                     buffer_text(&known->file.name), buffer_text(&wanted->path));
    return HEADER_FOUND;
}

static bool has_room(tree *self, const search *wanted, uint64_t size)
{
    const char *path = buffer_text(&wanted->path);
    if (wanted->depth >= RECIPE_MAX_DEPTH)
        return because(&self->excess, "includes nest %d deep at %s, which is the limit", RECIPE_MAX_DEPTH,
                       path);
    if (self->nodes.count >= RECIPE_MAX_FILES)
        return because(&self->excess, "%s is past the limit of %d files", path, RECIPE_MAX_FILES);
    if (self->bytes + size > RECIPE_MAX_BYTES)
        return because(&self->excess, "%s is past the limit of %zu MiB for a source and its headers", path,
                       RECIPE_MAX_BYTES >> 20);
    return true;
}

static header_status admit(tree *self, search *wanted, span identity, recipe_file file)
{
    const char *problem = text_problem(buffer_span(&file.text));
    if (problem) {
        recipe_file_free(&file);
        reason_set(wanted->why, "%s %s", buffer_text(&wanted->path), problem);
        return self->is_string ? HEADER_UNKNOWN : HEADER_BROKEN;
    }
    buffer_add_span(&file.name, buffer_span(&wanted->path));
    buffer_add_span(&file.label, wanted->spelled);
    wanted->index = self->nodes.count;
    if (!tree_add(self, file, wanted->depth))
        return HEADER_UNKNOWN;
    tree_node(self, wanted->index)->found_under = wanted->found_under;
    table_set(&self->seen, identity, wanted->index);
    return HEADER_FOUND;
}

void tree_add_path(buffer *out, span folder, span name)
{
    buffer_add_span(out, folder);
    if (folder.size > 0 && folder.data[folder.size - 1] != '/')
        buffer_add_text(out, "/");
    buffer_add_span(out, name);
}

static void set_path(search *wanted, span folder)
{
    buffer_truncate(&wanted->path, 0);
    tree_add_path(&wanted->path, folder, wanted->spelled);
}

#define FILE_IDENTITY(status) \
    ((span){(const char *)(const uint64_t[]){(status).st_dev, (status).st_ino}, 2 * sizeof(uint64_t)})
#define HEADER_IDENTITY(number) ((span){(const char *)&(number), sizeof(size_t)})

bool tree_has_file(const tree *self, const struct stat *status, size_t *index)
{
    return table_get(&self->seen, FILE_IDENTITY(*status), index);
}

bool tree_has_header(const tree *self, size_t number, size_t *index)
{
    return table_get(&self->seen, HEADER_IDENTITY(number), index);
}

/* A source file that a header includes gets a second copy, unless it must be included once only. */
static bool is_source_again(const tree *self, const search *wanted, const struct stat *status)
{
    const node *source = tree_node(self, 0);
    struct stat own;
    return !self->is_string && !self->embedded && (source->scan.has_once || wanted->imports) &&
           stat(buffer_text(&source->file.name), &own) == 0 && file_same(&own, status);
}

static header_status try_disk(tree *self, search *wanted, span folder)
{
    set_path(wanted, folder);
    const char *path = buffer_text(&wanted->path);
    struct stat status;
    int error = stat(path, &status) == 0 ? 0 : errno;
    if (error == ENOENT || error == ENOTDIR || (!error && S_ISDIR(status.st_mode)))
        return HEADER_MISSING;
    recipe_file file = {.on_disk = true};
    if (!error) {
        wanted->index = 0;
        if (is_source_again(self, wanted, &status) || tree_has_file(self, &status, &wanted->index))
            return meet_again(self, wanted);
        if (!has_room(self, wanted, (uint64_t)status.st_size))
            return HEADER_UNKNOWN;
        error = S_ISREG(status.st_mode) ? file_read(path, RECIPE_MAX_BYTES, &file.text) : FILE_NOT_REGULAR;
        if (!error)
            return admit(self, wanted, FILE_IDENTITY(status), file);
    }
    recipe_file_free(&file);
    reason_set(wanted->why, "cannot read %s: %s", path, file_strerror(error));
    return error == FILE_NOT_REGULAR || !self->is_string ? HEADER_BROKEN : HEADER_UNKNOWN;
}

static header_status try_memory(tree *self, search *wanted, span folder)
{
    set_path(wanted, folder);
    for (size_t i = 0; i < self->owner->num_headers; i++) {
        const clcache_input *header = &self->owner->headers[i];
        if (strcmp(header->name, buffer_text(&wanted->path)) != 0)
            continue;
        if (tree_has_header(self, i, &wanted->index))
            return HEADER_FOUND;
        span text = input_text(header);
        if (!has_room(self, wanted, text.size))
            return HEADER_UNKNOWN;
        recipe_file file = {0};
        buffer_add_span(&file.text, text);
        return admit(self, wanted, HEADER_IDENTITY(i), file);
    }
    return HEADER_MISSING;
}

static header_status try_embedded(tree *self, search *wanted, size_t from, span directive)
{
    const header_search_note *note =
        embedded_find(self->embedded, tree_node(self, from)->embedded_as - 1, directive);
    if (!note)
        return HEADER_MISSING;
    const embedded_file *header = self->embedded->files.items + note->found;
    const uint32_t number = (uint32_t)note->found; /* No other key of `seen` has this size. */
    span identity = {(const char *)&number, sizeof number};
    wanted->index = 0;
    if (number == 0 || table_get(&self->seen, identity, &wanted->index))
        return HEADER_FOUND;
    buffer_add_span(&wanted->path, buffer_span(&header->name));
    wanted->found_under = note->found_under;
    recipe_file file = {0};
    buffer_add_span(&file.text, buffer_span(&header->text));
    header_status status = admit(self, wanted, identity, file);
    if (status == HEADER_FOUND)
        tree_node(self, wanted->index)->embedded_as = number + 1;
    return status;
}

/* Searches the places that come before the -I folders. */
static header_status search_nearby(tree *self, search *wanted, size_t from, char style)
{
    header_status status = HEADER_MISSING;
    const recipe_file *includer = &tree_node(self, from)->file;
    span folder = folder_of(buffer_span(&includer->name));
    if (style == '"' && (includer->on_disk || (from == 0 && !self->is_string && !self->embedded)))
        status = try_disk(self, wanted, folder.size > 0 ? folder : span_of("."));
    else if (style == '"' && from > 0 && !tree_node(self, from)->embedded_as)
        status = try_memory(self, wanted, folder);
    if (status == HEADER_MISSING)
        status = try_memory(self, wanted, span_of(""));
    if (status == HEADER_MISSING && self->is_string) {
        status = try_disk(self, wanted, span_of("."));
        wanted->is_in_workdir = status != HEADER_MISSING;
    }
    return status;
}

search_result tree_find(tree *self, size_t from, const mark *include, reason *why)
{
    bool next = include->kind == MARK_INCLUDE_NEXT;
    size_t skipped = next ? tree_node(self, from)->found_under : 0;
    /* Versions of Clang start #include_next in different places, unless its file came from an -I folder. */
    if (include->operand.size == 0 || self->excess.text[0] || (next && skipped == 0))
        return (search_result){.status = HEADER_UNKNOWN};

    search wanted = {tree_node(self, from)->depth + 1, .spelled = include->operand,
                     .imports = include->kind == MARK_IMPORT, .why = why};
    bool absolute = include->operand.data[0] == '/';
    header_status status = HEADER_MISSING;
    bool is_embedded = tree_node(self, from)->embedded_as > 0;
    buffer directive = {0};
    if (is_embedded || self->searches)
        buffer_format(&directive, "%d%c%.*s", include->kind, include->style, SPAN_ARGS(include->operand));
    if (is_embedded)
        status = try_embedded(self, &wanted, from, buffer_span(&directive));
    if (status == HEADER_MISSING && absolute)
        status = try_disk(self, &wanted, span_of(""));
    else if (status == HEADER_MISSING && !next)
        status = search_nearby(self, &wanted, from, include->style);
    span folder = span_of("");
    for (span rest = self->folders;
         !absolute && status == HEADER_MISSING && span_split(&rest, '\0', &folder);)
        if (++wanted.found_under > skipped)
            status = try_disk(self, &wanted, folder);
    self->nodes.failed |= wanted.path.failed || self->seen.failed || directive.failed;
    header_search_note note = {self->owner->units.count - 1, from, wanted.index, wanted.found_under,
                               directive};
    if (status != HEADER_FOUND || !self->searches || !APPEND(*self->searches, note))
        buffer_free(&directive);
    buffer_free(&wanted.path);
    return (search_result){status, wanted.index, folder, wanted.is_in_workdir};
}

void tree_free(tree *self)
{
    EACH (each, self->nodes) {
        recipe_file_free(&each->file);
        scan_free(&each->scan);
    }
    LIST_FREE(self->nodes);
    table_free(&self->seen);
}
