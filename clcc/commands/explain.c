/* `clcc explain`: says what goes into each key and, for a miss, how the most similar entry differs. */
#include "cache/former_key.h"
#include "cache/portable.h"
#include "cli/properties.h"
#include "driver/identity.h"
#include "plan/planner.h"
#include "storage/nearest.h"

#include <stdio.h>

typedef struct {
    clcache *cache;
    nearest_index stored;
    json_t *rows; /* NULL for text */
    size_t lookups;
    size_t misses;
    size_t bypasses;
} explainer;

/* What to print after the label of a property that is not as it was. `now` or `then` may be NULL. */
static const char *name_difference(span label, const char *now, const char *then)
{
    if (!then)
        return "is new";
    if (!now)
        return span_starts_with(label, "header ") ? "is not included, or not on the search path" : "is gone";
    if (!span_starts_with(label, "options") && !span_is(label, "link options"))
        return "differs";
    bool is_reordered = options_unordered_hash(span_of(now)) == options_unordered_hash(span_of(then));
    return is_reordered ? "are the same, but in another order" : "differ";
}

static void print_nearest(json_t *entry_row)
{
    json_t *found = json_object_get(entry_row, "differences");
    printf("  the nearest entry is %.12s, of %s:\n", json_text_at(entry_row, "key"),
           json_text_at(entry_row, "file"));
    if (json_array_size(found) == 0)
        puts("    it has the same files, but an #include now resolves to a different one of them");
    for (size_t i = 0; i < json_array_size(found); i++) {
        json_t *each = json_array_get(found, i);
        const char *now = json_text_at(each, "now");
        const char *then = json_text_at(each, "then");
        const char *label = json_text_at(each, "label");
        printf("    %s %s\n", label, name_difference(span_of(label), now, then));
        if (then)
            printf("      then: %s\n", then);
        if (now)
            printf("      now:  %s\n", now);
    }
}

/* Returns whether an application would hit, and sets `why` in either case. */
static bool look_up(const explainer *self, const planned *program, const recipe *from,
                    const device_info *info, digest key, reason *why)
{
    held_entry held = {0};
    buffer launch_sizes = {0};
    reason lack;
    reason_set(why, "not in the cache");
    bool found = cache_lookup(self->cache, key, info, NULL, &held, why) ||
                 portable_lookup(self->cache, from, info, NULL, &key, &held, why);
    if (found && entry_meets(&held.entry, planned_need(program, info, &launch_sizes), &lack))
        cache_describe_hit(&held, why);
    else if (found)
        reason_set(why, "served from %s, %s", held.origin, lack.text);
    buffer_free(&held.value);
    buffer_free(&launch_sizes);
    return found;
}

static void explain(explainer *self, const planned *program, const recipe *from, const device_info *info)
{
    const char *no_key = entry_why_no_key(from, info, RULES_OF_CLCACHE);
    digest key = cache_key_for(self->cache, from, info);
    digest_hex hex = no_key ? (digest_hex){""} : digest_to_hex(key);
    reason why;
    reason_set(&why, "%s", no_key ? no_key : "");
    bool is_miss = !no_key && !look_up(self, program, from, info, key, &why);
    const char *outcome = no_key ? "bypass" : is_miss ? "miss" : "hit";

    /* The search compares the device's properties as entries store them; the user sees them in full. */
    buffer properties = {0};
    recipe_describe(from, &properties);
    size_t of_recipe = properties.size;
    buffer_add_span(&properties, identity_keyed_part(buffer_span(&info->stored)));
    json_t *closest = is_miss ? nearest_find(&self->stored, buffer_span(&properties)) : NULL;
    buffer_truncate(&properties, of_recipe);
    buffer_add_span(&properties, buffer_span(&info->identity));
    self->lookups++;
    self->misses += is_miss;
    self->bypasses += no_key != NULL;

    if (self->rows) {
        json_array_append_new(self->rows,
                              json_pack("{s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:O?}", "file",
                                        json_text(span_of(program->name)), "variant",
                                        json_text(span_of(program->variant)), "device",
                                        json_text(buffer_span(&info->name)), "key", hex.text, "outcome",
                                        outcome, "reason", json_text(span_of(why.text)), "facts",
                                        properties_json(buffer_span(&properties)), "nearest", closest));
    } else {
        printf("%s%s%s on %s\n  %s: %s\n", program->name, *program->variant ? " " : "", program->variant,
               buffer_text(&info->name), outcome, why.text);
        if (closest)
            print_nearest(closest);
        else if (is_miss)
            puts("  no entry has a source of this name or this content");
        if (!no_key) {
            printf("  the key %s is made from:\n", hex.text);
            properties_print(buffer_span(&properties));
        }
    }
    json_decref(closest);
    buffer_free(&properties);
}

static int explain_all(explainer *self, const plan *work)
{
    int status = EXIT_DONE;
    self->stored.searches = work->programs.count;
    EACH (program, work->programs) {
        recipe from;
        reason why;
        if (planned_resolve(program, &from, &why))
            status = complain(EXIT_FAILED, "%s", why.text);
        else
            EACH (each, program->devices)
                explain(self, program, &from, &(*each)->device_info);
        recipe_free(&from);
    }
    if (self->rows)
        json_print(json_pack("{s:O}", "results", self->rows));
    else if (self->lookups > 1 || work->left_out.size > 0)
        print_total("hit %zu, miss %zu, bypass %zu%s", self->lookups - self->misses - self->bypasses,
                    self->misses, self->bypasses, buffer_text(&work->left_out));
    return status;
}

static int run(const command *self, int argc, char **argv)
{
    plan work = {0};
    bool json = false;
    const option options[] = {
        PLAN_OPTIONS(&work), PLAN_SIZE_OPTION(&work), {"json", 0, NULL, "print JSON", .flag = &json}};
    char **paths = command_parse(self, argc, argv, options, LENGTH(options));
    explainer state = {command_open_cache(), .rows = json ? json_array() : NULL};
    int status = plan_make(&work, paths, state.cache);
    if (!status)
        status = explain_all(&state, &work);
    nearest_free(&state.stored);
    json_decref(state.rows);
    plan_free(&work);
    clcache_close(state.cache);
    return status;
}

const command explain_command = {
    "explain",
    "PATH...",
    "Say whether each source is cached, what goes into its key, and why a lookup misses",
    1,
    ANY_NUMBER,
    run};
