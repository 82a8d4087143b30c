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
    size_t index;
    reason *why;
} search;

static node *node_at(const tree *self, size_t index)
{
    return ITEMS(node, self->nodes) + index;
}

bool tree_add(tree *self, recipe_file file, size_t depth)
{
    text_normalize(&file.text);
    file.as_read = digest_of(buffer_span(&file.text));
    node *added = file.text.failed ? NULL : PUSH(node, self->nodes);
    if (!added) {
        self->nodes.failed = true;
        recipe_file_free(&file);
        return false;
    }
    *added = (node){file, .depth = depth};
    self->bytes += file.text.size;
    scan_text(buffer_span(&file.text), buffer_text(&file.name), self->owner, &self->totals, &added->scan);
    EACH (mark, found, added->scan.marks) {
        added->searches |= found->kind <= MARK_HAS_INCLUDE;
        added->continues |= found->kind == MARK_INCLUDE_NEXT;
    }
    self->nodes.failed |= added->scan.marks.failed || added->scan.spliced.failed;
    return !self->nodes.failed;
}

/* The part of a path up to its last slash, inclusive. */
static span folder_of(span path)
{
    while (path.size > 0 && path.data[path.size - 1] != '/')
        path.size--;
    return path;
}

static bool stat_folder(span path, struct stat *status)
{
    buffer folder = {0};
    buffer_add_span(&folder, folder_of(path));
    buffer_add_text(&folder, ".");
    bool found = stat(buffer_text(&folder), status) == 0;
    buffer_free(&folder);
    return found;
}

static bool in_one_folder(span a, span b)
{
    struct stat first;
    struct stat second;
    return span_equal(folder_of(a), folder_of(b)) ||
           (stat_folder(a, &first) && stat_folder(b, &second) && file_same(&first, &second));
}

/* One copy stands for a file however it is reached, as #pragma once needs. That holds only while its own
 * includes resolve the same way each time. */
static header_status meet_again(tree *self, const search *wanted)
{
    const node *known = node_at(self, wanted->index);
    bool moved = known->file.on_disk && known->searches &&
                 !in_one_folder(buffer_span(&known->file.name), buffer_span(&wanted->path));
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
    if (COUNT(node, self->nodes) >= RECIPE_MAX_FILES)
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
    wanted->index = COUNT(node, self->nodes);
    if (!tree_add(self, file, wanted->depth))
        return HEADER_UNKNOWN;
    node_at(self, wanted->index)->found_under = wanted->found_under;
    table_set(&self->seen, identity, wanted->index);
    return HEADER_FOUND;
}

static void set_path(search *wanted, span folder)
{
    buffer_truncate(&wanted->path, 0);
    buffer_add_span(&wanted->path, folder);
    if (folder.size > 0 && folder.data[folder.size - 1] != '/')
        buffer_add_text(&wanted->path, "/");
    buffer_add_span(&wanted->path, wanted->spelled);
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
        const uint64_t numbers[] = {status.st_dev, status.st_ino};
        span identity = {(const char *)numbers, sizeof numbers};
        if (table_get(&self->seen, identity, &wanted->index))
            return meet_again(self, wanted);
        if (!has_room(self, wanted, (uint64_t)status.st_size))
            return HEADER_UNKNOWN;
        error = S_ISREG(status.st_mode) ? file_read(path, RECIPE_MAX_BYTES, &file.text) : FILE_NOT_REGULAR;
        if (!error)
            return admit(self, wanted, identity, file);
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
        span identity = {(const char *)&i, sizeof i};
        if (table_get(&self->seen, identity, &wanted->index))
            return HEADER_FOUND;
        span text = header->size ? (span){header->data, header->size} : span_of(header->data);
        if (!has_room(self, wanted, text.size))
            return HEADER_UNKNOWN;
        recipe_file file = {0};
        buffer_add_span(&file.text, text);
        return admit(self, wanted, identity, file);
    }
    return HEADER_MISSING;
}

/* Whether the -I folders lead to the file that was just found, so that the order of the search is no matter.
 */
static bool folders_agree(const tree *self, const search *found)
{
    search other = {.spelled = found->spelled};
    struct stat ours;
    struct stat theirs;
    bool exists = false;
    for (span rest = self->folders, folder; !exists && span_split(&rest, '\0', &folder);) {
        set_path(&other, folder);
        exists = stat(buffer_text(&other.path), &theirs) == 0;
    }
    buffer_free(&other.path);
    return exists && stat(buffer_text(&found->path), &ours) == 0 && file_same(&ours, &theirs);
}

/* Everywhere that comes before the -I folders. */
static header_status search_nearby(tree *self, search *wanted, size_t from, char style)
{
    header_status status = HEADER_MISSING;
    const recipe_file *includer = &node_at(self, from)->file;
    span folder = folder_of(buffer_span(&includer->name));
    if (style == '"' && (includer->on_disk || (from == 0 && !self->is_string)))
        status = try_disk(self, wanted, folder.size > 0 ? folder : span_of("."));
    else if (style == '"' && from > 0)
        status = try_memory(self, wanted, folder);
    if (status == HEADER_MISSING)
        status = try_memory(self, wanted, span_of(""));
    if (status == HEADER_MISSING && self->is_string) {
        status = try_disk(self, wanted, span_of("."));
        self->owner->used_workdir |= status != HEADER_MISSING && !folders_agree(self, wanted);
    }
    return status;
}

header_status tree_find(tree *self, size_t from, const mark *include, size_t *index, reason *why)
{
    bool next = include->kind == MARK_INCLUDE_NEXT;
    size_t skipped = next ? node_at(self, from)->found_under : 0;
    /* Versions of Clang start #include_next in different places, unless its file came from an -I folder. */
    if (include->operand.size == 0 || self->excess.text[0] || (next && skipped == 0))
        return HEADER_UNKNOWN;

    search wanted = {node_at(self, from)->depth + 1, .spelled = include->operand, .why = why};
    bool absolute = include->operand.data[0] == '/';
    header_status status = HEADER_MISSING;
    if (absolute)
        status = try_disk(self, &wanted, span_of(""));
    else if (!next)
        status = search_nearby(self, &wanted, from, include->style);
    span folders = self->folders;
    for (span folder; !absolute && status == HEADER_MISSING && span_split(&folders, '\0', &folder);)
        if (++wanted.found_under > skipped)
            status = try_disk(self, &wanted, folder);
    *index = wanted.index;
    self->nodes.failed |= wanted.path.failed || self->seen.failed;
    buffer_free(&wanted.path);
    return status;
}

void tree_free(tree *self)
{
    EACH (node, each, self->nodes) {
        recipe_file_free(&each->file);
        scan_free(&each->scan);
    }
    buffer_free(&self->nodes);
    table_free(&self->seen);
}
