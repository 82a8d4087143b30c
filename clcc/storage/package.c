#include "storage/package.h"

#include "base/file.h"
#include "cache/embedding.h"
#include "cache/former_key.h"
#include "gemm/profile.h"
#include "gemm/sources.h"
#include "plan/identity.h"
#include "storage/outgoing.h"

#include <stdlib.h>

typedef enum { ITEM_ENTRY, ITEM_SETTING, ITEM_SOURCE } item_kind;

typedef struct item {
    digest key;
    item_kind kind;
    const device_info *aim; /* of an entry */
    buffer value;           /* of a source or a header */
} item;

/* Returns NULL when the package already has the key. */
static item *add_item(package *self, digest key, item_kind kind, const device_info *aim)
{
    if (table_get(&self->keys, digest_span(&key), NULL))
        return NULL;
    table_set(&self->keys, digest_span(&key), 0);
    must(self->keys.failed ? NULL : self);
    return must(APPEND(self->items, (item){key, kind, aim, {0}}));
}

void package_add_entry(package *self, digest key, const planned *program, const device_info *aim)
{
    self->entries += add_item(self, key, ITEM_ENTRY, aim) != NULL;
    add_item(self, cache_start_key(aim), ITEM_SETTING, NULL);
    /* This machine's tuning chose the configurations of the matmul programs. It is included so that the
     * application chooses the same ones. */
    gemm_profile profile;
    if (aim->id && sources_request(path_name(program->name), NULL).num_inputs > 0 &&
        profile_load(NULL, aim->id, &profile) == 0 && setting_key(profile.setting, &key))
        add_item(self, key, ITEM_SETTING, NULL);
}

/* ---- Sources ---- */

/* One source file, with the headers of all the programs that it is part of. */
typedef struct {
    embedded_source source;
    table numbers; /* maps a header's file identity to its index in `source` */
} gathered;

typedef struct {
    LIST(gathered) sources;
    table paths; /* maps a source's key to its index in `sources` */
    const clcache *cache;
    depfile *read;
    reason why;
} gatherer;

static gathered *source_at(gatherer *self, const char *path)
{
    digest key = embedding_source_key(path);
    size_t place = self->sources.count;
    if (!table_get(&self->paths, digest_span(&key), &place)) {
        table_set(&self->paths, digest_span(&key), place);
        must(PUSH(self->sources));
    }
    return self->sources.items + place;
}

/* Finds the index in the embedded source of one of a unit's files, and adds the file if it is new. */
static bool add_file(gathered *to, const recipe_unit *unit, size_t index, size_t *number, reason *why)
{
    const recipe_file *file = unit->files.items + index;
    const char *path = buffer_text(&file->name);
    struct stat status = {0};
    stat(path, &status);
    file_identity identity = identity_of(&status);
    *number = 0;
    if (index == 0 ? to->source.files.count > 0 : table_get(&to->numbers, identity_span(&identity), number))
        return true;
    *number = to->source.files.count;
    if (index > 0)
        table_set(&to->numbers, identity_span(&identity), *number);
    embedded_file *added = must(PUSH(to->source.files));
    /* A header's absolute path is not disclosed, unless the code depends on it through __FILE__. */
    bool hides_path = index > 0 && path[0] == '/' && !unit->uses_names;
    buffer_add_span(&added->name, buffer_span(hides_path ? &file->label : &file->name));
    int error = file_read(path, RECIPE_MAX_BYTES, &added->text);
    return !error || because(why, "cannot read %s: %s", path, file_strerror(error));
}

/* Whether the embedded sources will give the application exactly the program that was compiled. */
static bool resolves_to_same_recipe(gatherer *self, const planned *program, const recipe *original)
{
    LIST(embedded_source) sources = {0};
    EACH (input, program->inputs)
        must(APPEND(sources, source_at(self, input->name)->source));
    clcache_request request = {program->inputs.items, program->inputs.count, .options = program->options,
                               .link_options = program->link_options};
    recipe_extras extras = {.defines = program->extras.defines};
    recipe copy;
    bool same = !recipe_resolve_embedded(&request, &extras, sources.items, &copy, NULL) &&
                digest_equal(copy.digest, original->digest);
    recipe_free(&copy);
    LIST_FREE(sources);
    return same || because(&self->why, "a file changed meanwhile, or is built twice with different headers");
}

static bool gather(gatherer *self, planned program, const package *built)
{
    header_search_note_list searches = {0};
    recipe from;
    program.extras.searches = &searches;
    bool sound = !planned_resolve(&program, &from, &self->why) &&
                 (from.certainty != RECIPE_OPAQUE || because(&self->why, "%s", from.doubt.text));
    const clcache_input *inputs = program.inputs.items;
    const recipe_unit *units = from.units.items;
    for (size_t i = 0; sound && i < from.units.count; i++)
        sound = add_file(source_at(self, inputs[i].name), &units[i], 0, &(size_t){0}, &self->why);
    for (size_t i = 0; sound && i < searches.count; i++) {
        header_search_note note = searches.items[i];
        gathered *to = source_at(self, inputs[note.unit].name);
        sound = add_file(to, &units[note.unit], note.from, &note.from, &self->why) &&
                add_file(to, &units[note.unit], note.found, &note.found, &self->why);
        must(embedded_add_search(&to->source, note, buffer_span(&note.directive)) ? to : NULL);
    }
    sound = sound && resolves_to_same_recipe(self, &program, &from);
    EACH (each, program.devices) {
        digest key = cache_key_for(self->cache, &from, &(*each)->device_info);
        sound = sound && (table_get(&built->keys, digest_span(&key), NULL) ||
                          because(&self->why, "a file changed while it was compiled"));
    }
    depfile_add_recipe(self->read, &from);
    header_search_notes_free(&searches);
    recipe_free(&from);
    return sound;
}

static void add_source_item(void *user, digest key, buffer *value)
{
    item *added = add_item(user, key, ITEM_SOURCE, NULL);
    if (added)
        must(value->failed ? NULL : buffer_add(&added->value, value->data, value->size));
}

int package_add_sources(package *self, const plan *work, const clcache *cache, depfile *read)
{
    gatherer all = {.cache = cache, .read = read};
    int status = EXIT_DONE;
    /* A program from a recording has no source files to embed. Its entry serves an application that builds
     * from strings. */
    EACH (program, work->programs)
        if (!status && program->resolved.size == 0 && !gather(&all, *program, self))
            status = complain(EXIT_FAILED, "cannot embed %s: %s", program->name, all.why.text);
    EACH (each, all.sources) {
        if (!status)
            embedding_write_source(&each->source, add_source_item, self);
        embedded_source_free(&each->source);
        table_free(&each->numbers);
    }
    LIST_FREE(all.sources);
    table_free(&all.paths);
    return status;
}

/* ---- Writing ---- */

static int by_key(const void *a, const void *b)
{
    return digest_compare(((const item *)a)->key, ((const item *)b)->key);
}

static bool write_item(store_export *bundle, const clcache *cache, const item *each, reason *why)
{
    held_entry held = {0};
    buffer value = {0};
    reason_set(why, "an entry has left the cache since it was built; raise CLCACHE_MAX_SIZE");
    bool sound = each->kind != ITEM_ENTRY || cache_lookup(cache, each->key, each->aim, NULL, &held, why);
    /* A setting comes from the first store that has it, and is left out if none does. */
    for (size_t i = 0; each->kind == ITEM_SETTING && held.value.size == 0 &&
                       cache_read_at(cache, i, each->key, VALUE_WHOLE, &held.value, NULL);)
        i++;
    span stored = buffer_span(each->kind == ITEM_SOURCE ? &each->value : &held.value);
    if (sound && stored.size > 0) {
        outgoing_add(&value, stored);
        store_keep keep = each->kind == ITEM_ENTRY ? STORE_EVICTABLE : STORE_PINNED;
        sound = store_export_add(bundle, &(store_item){each->key, buffer_span(&value), keep, 0}, why);
    }
    buffer_free(&held.value);
    buffer_free(&value);
    return sound;
}

int package_write(package *self, const clcache *cache, bool with_sources, const char *path)
{
    reason why;
    SORT(self->items, by_key);
    store_export *bundle = store_export_begin(path, &why);
    bool sound = bundle != NULL;
    EACH (each, self->items)
        if (sound && (with_sources || each->kind != ITEM_SOURCE))
            sound = write_item(bundle, cache, each, &why);
    sound = sound && store_export_finish(bundle, &why);
    store_export_free(bundle);
    return sound ? EXIT_DONE : complain(EXIT_FAILED, "%s", why.text);
}

void package_free(package *self)
{
    EACH (each, self->items)
        buffer_free(&each->value);
    LIST_FREE(self->items);
    table_free(&self->keys);
}
