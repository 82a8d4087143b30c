#include "plan/settings.h"

#include "base/file.h"
#include "driver/launch_size.h"
#include "plan/identity.h"

#include <stdlib.h>
#include <string.h>

/* A folder under one spelling of its path. Several spellings may lead to the same manifest. */
typedef struct folder {
    manifest *manifest;          /* or NULL */
    const struct folder *parent; /* NULL for /, and for a folder whose manifest sets "root" */
    buffer name;                 /* in its parent */
} folder;

static manifest *manifest_in(manifest_tree *tree, const char *path)
{
    struct stat status;
    if (stat(*path ? path : ".", &status) != 0)
        return NULL;
    file_identity identity = identity_of(&status);
    size_t place = tree->manifests.count;
    if (!table_get(&tree->manifest_indexes, identity_span(&identity), &place)) {
        table_set(&tree->manifest_indexes, identity_span(&identity), place);
        manifest *found;
        tree->failed |= manifest_load(path, &found) != EXIT_DONE;
        must(APPEND(tree->manifests, found));
    }
    return tree->manifests.items[place];
}

/* Finds a folder's parent, and its name there. It shortens the path as it is spelled while that has a name
 * left, and otherwise appends "../". For /, `name` stays empty. */
static void find_parent(const char *path, buffer *parent, buffer *name)
{
    buffer_add_text(parent, path);
    while (parent->size > 1 && name->size == 0) {
        buffer_truncate(parent, parent->size - 1);
        const char *last = path_name(buffer_text(parent));
        if (strcmp(last, ".") != 0)
            buffer_add_text(name, last);
        buffer_truncate(parent, parent->size - strlen(last));
    }
    if (name->size > 0 && !span_is(buffer_span(name), ".."))
        return;
    buffer_add_text(parent, name->size > 0 ? "../" : "");
    buffer_truncate(name, 0);
    char *real = realpath(parent->size > 0 ? buffer_text(parent) : ".", NULL);
    buffer_add_text(name, real ? path_name(real) : "");
    buffer_add_text(parent, "../");
    free(real);
}

static const folder *folder_at(manifest_tree *tree, span spelling)
{
    size_t place = tree->folders.count;
    if (table_get(&tree->folder_indexes, spelling, &place))
        return tree->folders.items[place];
    folder *self = must(calloc(1, sizeof *self));
    table_set(&tree->folder_indexes, spelling, place);
    must(APPEND(tree->folders, self));

    char *path = must(strndup(spelling.data, spelling.size));
    buffer parent = {0};
    self->manifest = manifest_in(tree, path);
    if (!self->manifest || !self->manifest->is_root)
        find_parent(path, &parent, &self->name);
    if (self->name.size > 0)
        self->parent = folder_at(tree, buffer_span(&parent));
    buffer_free(&parent);
    free(path);
    return self;
}

static int by_number(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* Sorts the numbers, and drops duplicates. */
static void sort_numbers(size_list *numbers)
{
    size_t *all = numbers->items;
    size_t kept = 0;
    SORT(*numbers, by_number);
    EACH (each, *numbers)
        if (kept == 0 || all[kept - 1] != *each)
            all[kept++] = *each;
    numbers->count = kept;
}

static void note_skip(file_rules *out, const rule *each)
{
    if (json_object_get(each->settings, "skip"))
        out->skip_rule = each;
}

/* `path` is relative to the manifest. A key that matches a folder applies to all that is in it. */
static void add_rules(manifest *from, span path, file_rules *out)
{
    rule *keyed = from->rules.items;
    size_list numbers = {0};
    if (!span_contains(path, "/"))
        note_skip(out, &from->top);
    patterns_match(&from->keys, path, &numbers);
    sort_numbers(&numbers);
    EACH (number, numbers)
        note_skip(out, &keyed[*number]);
    for (size_t size = 0; size < path.size; size++)
        if (path.data[size] == '/')
            patterns_match(&from->keys, (span){path.data, size}, &numbers);
    sort_numbers(&numbers);

    must(APPEND(out->rules, &from->top));
    EACH (number, numbers)
        must(APPEND(out->rules, &keyed[*number]));
    out->linker = table_get(&from->linked, path, NULL) ? from : out->linker;
    out->may_unskip_inside |= from->unskips;
    LIST_FREE(numbers);
}

/* A manifest on the way to a file. The part of the path from `start` on is relative to it. */
typedef struct {
    manifest *manifest;
    size_t start;
} manifest_on_path;

typedef LIST(manifest_on_path) manifest_on_path_list;

/* Appends the folder's path from the outermost folder down, and lists the manifests on the way. */
static void descend(const folder *to, buffer *path, manifest_on_path_list *passed)
{
    if (to->parent) {
        descend(to->parent, path, passed);
        buffer_add_span(path, buffer_span(&to->name));
        buffer_add_text(path, "/");
    }
    if (to->manifest)
        must(APPEND(*passed, (manifest_on_path){to->manifest, path->size}));
}

void rules_find(manifest_tree *tree, const char *path, file_rules *out)
{
    *out = (file_rules){0};
    buffer whole = {0};
    manifest_on_path_list passed = {0};
    descend(folder_at(tree, path_folder(path)), &whole, &passed);
    buffer_add_text(&whole, path_name(path));
    EACH (each, passed)
        add_rules(each->manifest, span_from(buffer_span(&whole), each->start), out);
    buffer_free(&whole);
    LIST_FREE(passed);
}

bool rules_skip(const file_rules *self, bool inherited)
{
    return self->skip_rule ? json_is_true(json_object_get(self->skip_rule->settings, "skip")) : inherited;
}

void rules_mark_used(const file_rules *self)
{
    EACH (each, self->rules)
        (*each)->is_used = true;
}

void rules_free(file_rules *self)
{
    LIST_FREE(self->rules);
}

void tree_note_walked(manifest_tree *tree, const char *path)
{
    buffer spelling = {0};
    buffer_format(&spelling, "%s%s", path, *path_name(path) ? "/" : "");
    manifest *found = folder_at(tree, buffer_span(&spelling))->manifest;
    if (found)
        found->was_walked = true;
    buffer_free(&spelling);
}

/* Appends the names of the rule's settings that are not in the list, with commas between them. */
static void list_others(const rule *self, const char *const *excepted, buffer *names)
{
    for (void *at = json_object_iter(self->settings); at; at = json_object_iter_next(self->settings, at)) {
        const char *const *match = excepted;
        while (*match && strcmp(*match, json_object_iter_key(at)) != 0)
            match++;
        if (!*match)
            buffer_format(names, "%s\"%s\"", names->size > 0 ? ", " : "", json_object_iter_key(at));
    }
}

void rule_warn_of_others(rule *self, const char *const *applicable, const char *path, const char *because_it)
{
    buffer names = {0};
    list_others(self, applicable, &names);
    if (names.size > 0 && !self->was_warned_of)
        print_notice("warning: in %s, %s cannot apply to %s, which %s", buffer_text(&self->owner->path),
                     buffer_text(&names), path, because_it);
    self->was_warned_of |= names.size > 0;
    buffer_free(&names);
}

static void warn_if_unused(const rule *self)
{
    static const char *const need_no_source[] = {"skip", "files", "root", "$schema", NULL};
    buffer names = {0};
    if (!self->is_used)
        list_others(self, need_no_source, &names);
    if (names.size > 0)
        print_notice("warning: in %s, %s of %s%s%s applies to no file that is built",
                     buffer_text(&self->owner->path), buffer_text(&names), self->key ? "\"" : "",
                     self->key ? self->key : "the top level", self->key ? "\"" : "");
    buffer_free(&names);
}

void tree_warn_of_unused(const manifest_tree *tree)
{
    EACH (each, tree->manifests) {
        if (!*each || !(*each)->was_walked)
            continue;
        warn_if_unused(&(*each)->top);
        EACH (keyed, (*each)->rules)
            warn_if_unused(keyed);
    }
}

void manifest_tree_free(manifest_tree *tree)
{
    EACH (each, tree->manifests)
        manifest_free(*each);
    EACH (each, tree->folders) {
        buffer_free(&(*each)->name);
        free(*each);
    }
    LIST_FREE(tree->manifests);
    LIST_FREE(tree->folders);
    table_free(&tree->manifest_indexes);
    table_free(&tree->folder_indexes);
}

static void add_paths(buffer *list, const rule *from, const char *setting)
{
    json_t *paths = json_object_get(from->settings, setting);
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        buffer_add_text(list, path[0] == '/' ? "" : buffer_text(&from->owner->folder));
        must(buffer_add(list, path, strlen(path) + 1));
    }
}

void settings_add(file_settings *self, const rule *added)
{
    const char *options = NULL;
    json_t *sizes = NULL;
    json_t *kernels = NULL;
    json_unpack(added->settings, "{s?s, s?o, s?o, s?s, s?o, s?o}", "options", &options, "local_sizes", &sizes,
                "skip_kernels", &kernels, "link_options", &self->link_options, "devices", &self->devices,
                "variants", &self->variants);
    if (options)
        buffer_format(&self->options, "%s ", options);
    add_paths(&self->folders, added, "include");
    add_paths(&self->links, added, "link");
    for (size_t i = 0; i < json_array_size(sizes); i++)
        launch_sizes_add_local(&self->launch_sizes, span_of(json_string_value(json_array_get(sizes, i))));
    for (size_t i = 0; i < json_array_size(kernels); i++)
        must(APPEND(self->skipped_kernels, json_string_value(json_array_get(kernels, i))));
}

void settings_free(file_settings *self)
{
    buffer_free(&self->options);
    buffer_free(&self->folders);
    buffer_free(&self->links);
    buffer_free(&self->launch_sizes);
    LIST_FREE(self->skipped_kernels);
}
