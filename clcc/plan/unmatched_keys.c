#include "plan/unmatched_keys.h"

#include "base/file.h"
#include "plan/identity.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAMES_OF_FOLDER = 8 };

/* Looks through the tree below a manifest until each key has matched something. */
typedef struct {
    const manifest *manifest;
    size_t start; /* of the part of a path that is relative to the manifest */
    bool *has_matched;
    size_t unmatched;
    size_t levels_left;
    table folders;
} key_search;

static void try_keys(void *user, const char *path, const char *name)
{
    (void)name;
    key_search *self = user;
    if (self->unmatched == 0)
        return;
    size_list numbers = {0};
    patterns_match(&self->manifest->keys, span_of(path + self->start), &numbers);
    EACH (number, numbers) {
        self->unmatched -= !self->has_matched[*number];
        self->has_matched[*number] = true;
    }
    LIST_FREE(numbers);

    struct stat status;
    if (self->levels_left == 0 || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    /* Symbolic links may give a folder several names or form a loop, so its visits are limited. */
    file_identity identity = identity_of(&status);
    size_t visits = 0;
    table_get(&self->folders, identity_span(&identity), &visits);
    table_set(&self->folders, identity_span(&identity), visits + 1);
    self->levels_left--;
    if (visits < MAX_NAMES_OF_FOLDER)
        folder_each(path, try_keys, self);
    self->levels_left++;
}

/* Whether the key, taken literally, is the path of something that exists. If not, raises *levels to the depth
 * of folders that a search for it must cover. */
static bool exists_literally(const manifest *self, const char *key, size_t *levels)
{
    buffer path = {0};
    struct stat status;
    buffer_format(&path, "%s%s", buffer_text(&self->folder), key);
    bool exists = lstat(buffer_text(&path), &status) == 0;
    buffer_free(&path);
    size_t slashes = strstr(key, "**") ? MAX_FOLDER_DEPTH : 0;
    for (const char *at = key; *at && slashes < MAX_FOLDER_DEPTH; at++)
        slashes += *at == '/';
    *levels = !exists && slashes > *levels ? slashes : *levels;
    return exists;
}

const char *find_unmatched_key(const manifest *self)
{
    const rule *rules = self->rules.items;
    size_t count = self->rules.count;
    const char *top = self->folder.size > 0 ? buffer_text(&self->folder) : "./";
    key_search search = {self, strlen(top), must(calloc(count + 1, sizeof(bool))), .unmatched = count};
    for (size_t i = 0; i < count; i++) {
        search.has_matched[i] = exists_literally(self, rules[i].key, &search.levels_left);
        search.unmatched -= search.has_matched[i];
    }
    if (search.unmatched > 0)
        folder_each(top, try_keys, &search);
    size_t first = 0;
    while (search.has_matched[first])
        first++;
    free(search.has_matched);
    table_free(&search.folders);
    return first < count ? rules[first].key : NULL;
}
