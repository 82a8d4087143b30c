#include "storage/browse.h"

#include "cache/cache.h"
#include "cli/command.h"
#include "driver/launch_size.h"
#include "plan/recording.h"

typedef struct {
    entry_visitor *visit;
    void *user;
    const char *origin;
} walk;

static bool visit_item(void *user, const store_item *item)
{
    const walk *self = user;
    named_program found;
    if (program_read(item->value, &found))
        self->visit(self->user, &(stored_entry){item->key, found.entry, item->value.size, self->origin,
                                                found.name.size > 0 ? &found : NULL, false});
    return true;
}

static int browse_store(store *source, walk how)
{
    reason why;
    how.origin = store_path(source);
    return store_each(source, visit_item, &how, &why) ? EXIT_DONE
                                                      : complain(EXIT_UNAVAILABLE, "%s", why.text);
}

static void visit_recorded(const recorded *program, const walk *how)
{
    recipe from;
    buffer properties = {0};
    take_recipe(&(reader){program->recipe, false}, &from);
    recipe_describe(&from, &properties);
    span none = span_of("");
    entry shown = {.name = span_of(recipe_name(&from)),
                   .options = buffer_span(&from.units.items[0].options),
                   .ingredients = buffer_span(&properties),
                   .launch_sizes = program->launch_sizes,
                   .device = none,
                   .identity = none,
                   .names = none,
                   .log = none,
                   .note = none,
                   .kernels = none};
    how->visit(how->user, &(stored_entry){from.digest, shown, program->recipe.size, how->origin, NULL, true});
    buffer_free(&properties);
    recipe_free(&from);
}

static int browse_recording(const char *path, walk how)
{
    buffer content = {0};
    recorded_list programs = {0};
    reason why;
    how.origin = path;
    bool sound = recording_read(path, &content, &programs, &why);
    if (sound)
        EACH (each, programs)
            visit_recorded(each, &how);
    buffer_free(&content);
    LIST_FREE(programs);
    return sound ? EXIT_DONE : complain(EXIT_UNAVAILABLE, "%s", why.text);
}

static int browse_file(const char *path, walk how)
{
    if (is_recording(path))
        return browse_recording(path, how);
    store *bundle = must(store_open_bundle(path));
    int status = browse_store(bundle, how);
    store_close(bundle);
    return status;
}

int browse(char **bundles, entry_visitor *visit, void *user)
{
    walk how = {visit, user, NULL};
    bool failed = false;
    clcache *cache = bundles && *bundles ? NULL : command_open_cache();
    for (size_t i = 0; cache && cache_store_at(cache, i); i++)
        failed |= browse_store(cache_store_at(cache, i), how) != EXIT_DONE;
    clcache_close(cache);
    for (; bundles && *bundles; bundles++)
        failed |= browse_file(*bundles, how) != EXIT_DONE;
    return failed ? EXIT_UNAVAILABLE : EXIT_DONE;
}

const char *stored_state(const stored_entry *each)
{
    return each->is_recorded ? "recorded" : entry_kind_name(&each->entry);
}

reason stored_detail(const stored_entry *each)
{
    reason words = {"recorded"};
    if (!each->is_recorded)
        entry_judge(&each->entry, &words);
    return words;
}

void stored_kernels(const stored_entry *each, span_list *names)
{
    for (span rest = each->entry.kernels, name; entry_next_kernel(&rest, &name);)
        must(APPEND(*names, name));
    /* A recording knows only the kernels that were launched. */
    table seen = {0};
    table_set(&seen, span_of("*"), 0);
    span rest = each->is_recorded ? each->entry.launch_sizes : span_of("");
    for (launch_size launch; launch_sizes_next(&rest, &launch); table_set(&seen, launch.kernel, 0))
        if (!table_get(&seen, launch.kernel, NULL))
            must(APPEND(*names, launch.kernel));
    table_free(&seen);
}

static json_t *kernels_json(const stored_entry *each)
{
    json_t *all = json_array();
    span_list names = {0};
    stored_kernels(each, &names);
    EACH (name, names)
        json_array_append_new(all, json_text(*name));
    LIST_FREE(names);
    return all;
}

json_t *entry_json(const stored_entry *each)
{
    json_t *launch_sizes = json_array();
    for (span rest = each->entry.launch_sizes, line; span_split(&rest, '\n', &line);)
        json_array_append_new(launch_sizes, json_text(line));
    json_t *row =
        json_pack("{s:s, s:o, s:o, s:o, s:s, s:o, s:I, s:f, s:o}", "key", digest_to_hex(each->key).text,
                  "file", json_text(each->entry.name), "device", json_text(each->entry.device), "options",
                  json_text(each->entry.options), "state", stored_state(each), "shapes", launch_sizes,
                  "bytes", (json_int_t)each->size, "compile_seconds",
                  (double)each->entry.compile_nanoseconds / 1e9, "origin", json_text(span_of(each->origin)));
    json_object_set_new(row, "detail", json_text(span_of(stored_detail(each).text)));
    json_object_set_new(row, "kernels", kernels_json(each));
    if (each->named)
        json_object_update_new(row, json_pack("{s:o, s:o, s:s}", "name", json_text(each->named->name),
                                              "variant", json_text(each->named->variant), "digest",
                                              digest_to_hex(each->named->source).text));
    return row;
}
