#include "storage/browse.h"

#include "cache/cache.h"
#include "cli/command.h"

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
                                                found.name.size > 0 ? &found : NULL});
    return true;
}

static int browse_store(store *source, walk how)
{
    reason why;
    how.origin = store_path(source);
    return store_each(source, visit_item, &how, &why) ? EXIT_DONE
                                                      : complain(EXIT_UNAVAILABLE, "%s", why.text);
}

int browse(char **bundles, entry_visitor *visit, void *user)
{
    walk how = {visit, user, NULL};
    bool failed = false;
    clcache *cache = bundles && *bundles ? NULL : command_open_cache();
    for (size_t i = 0; cache && cache_store_at(cache, i); i++)
        failed |= browse_store(cache_store_at(cache, i), how) != EXIT_DONE;
    clcache_close(cache);
    for (; bundles && *bundles; bundles++) {
        store *bundle = must(store_open_bundle(*bundles));
        failed |= browse_store(bundle, how) != EXIT_DONE;
        store_close(bundle);
    }
    return failed ? EXIT_UNAVAILABLE : EXIT_DONE;
}

json_t *entry_json(const stored_entry *each)
{
    json_t *shapes = json_array();
    for (span rest = each->entry.shapes, line; span_split(&rest, '\n', &line);)
        json_array_append_new(shapes, json_text(line));
    json_t *row =
        json_pack("{s:s, s:o, s:o, s:o, s:s, s:o, s:I, s:f, s:o}", "key", digest_to_hex(each->key).text,
                  "file", json_text(each->entry.name), "device", json_text(each->entry.device), "options",
                  json_text(each->entry.options), "state", entry_state_name(each->entry.state), "shapes",
                  shapes, "bytes", (json_int_t)each->size, "compile_seconds",
                  (double)each->entry.compile_nanoseconds / 1e9, "origin", json_text(span_of(each->origin)));
    if (each->named)
        json_object_update_new(row, json_pack("{s:o, s:o, s:s}", "name", json_text(each->named->name),
                                              "variant", json_text(each->named->variant), "digest",
                                              digest_to_hex(each->named->source).text));
    return row;
}
