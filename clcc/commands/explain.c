/* Says what goes into each key, and for a miss, how the nearest entry differs. */
#include "base/table.h"
#include "cli/facts.h"
#include "plan/plan.h"
#include "storage/browse.h"

#include <stdio.h>

typedef struct {
    digest key;
    buffer name;
    buffer facts;
} candidate;

typedef struct {
    clcache *cache;
    buffer candidates;
    bool loaded;
    json_t *rows; /* NULL for text */
} explainer;

static void add_candidate(void *user, const stored_entry *each)
{
    candidate *added = must(PUSH(candidate, ((explainer *)user)->candidates));
    added->key = each->key;
    buffer_add_span(&added->name, each->entry.name);
    buffer_add_span(&added->facts, each->entry.ingredients);
    buffer_add_span(&added->facts, each->entry.identity);
}

static bool is_source(span label)
{
    return span_starts_with(label, "source ");
}

/* A file is the same under another name, so its digest alone identifies it. */
static span essence(span label, span value)
{
    bool is_file =
        (is_source(label) || span_starts_with(label, "header ")) && !span_contains(label, ", its name");
    return is_file ? value : (span){label.data, (size_t)(value.data + value.size - label.data)};
}

typedef struct {
    table essences;
    table places; /* each label, to where its line starts */
    span facts;
} fact_index;

static fact_index index_facts(span facts)
{
    fact_index index = {.facts = facts};
    for (span rest = facts, label, value; fact_next(&rest, &label, &value);) {
        table_set(&index.essences, value.size > 0 ? essence(label, value) : label, 0);
        table_set(&index.places, label, (size_t)(label.data - facts.data));
    }
    return index;
}

static bool shares(const fact_index *index, span label, span value)
{
    return table_get(&index->essences, value.size > 0 ? essence(label, value) : label, NULL);
}

static json_t *value_in(const fact_index *index, span label)
{
    size_t place;
    span value;
    if (!table_get(&index->places, label, &place))
        return json_null();
    span line = span_from(index->facts, place);
    fact_next(&line, &label, &value);
    return json_text(value);
}

static void index_free(fact_index *index)
{
    table_free(&index->essences);
    table_free(&index->places);
}

/* An array of {"label", "now", "then"}, with null for a side that lacks the fact. */
static json_t *differences(const fact_index *now, span facts)
{
    json_t *found = json_array();
    fact_index then = index_facts(facts);
    for (span rest = now->facts, label, value; fact_next(&rest, &label, &value);)
        if (!shares(&then, label, value))
            json_array_append_new(found, json_pack("{s:o, s:o, s:o}", "label", json_text(label), "now",
                                                   json_text(value), "then", value_in(&then, label)));
    for (span rest = facts, label, value; fact_next(&rest, &label, &value);)
        if (!shares(now, label, value) && !table_get(&now->places, label, NULL))
            json_array_append_new(found, json_pack("{s:o, s:n, s:o}", "label", json_text(label), "now",
                                                   "then", json_text(value)));
    index_free(&then);
    return found;
}

/* An entry is comparable when it has a source of the same name or the same content. */
static bool is_related(const fact_index *now, span facts)
{
    for (span label, value; fact_next(&facts, &label, &value);)
        if (is_source(label) && (shares(now, label, value) || table_get(&now->places, label, NULL)))
            return true;
    return false;
}

static json_t *nearest(explainer *self, span facts)
{
    if (!self->loaded)
        browse(NULL, add_candidate, self);
    self->loaded = true;
    fact_index now = index_facts(facts);
    json_t *best = NULL;
    EACH (candidate, each, self->candidates) {
        json_t *found =
            is_related(&now, buffer_span(&each->facts)) ? differences(&now, buffer_span(&each->facts)) : NULL;
        if (found &&
            (!best || json_array_size(found) < json_array_size(json_object_get(best, "differences")))) {
            json_decref(best);
            best = json_pack("{s:s, s:o, s:O}", "key", digest_to_hex(each->key).text, "file",
                             json_text(buffer_span(&each->name)), "differences", found);
        }
        json_decref(found);
    }
    index_free(&now);
    return best;
}

static const char *text_at(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void print_nearest(json_t *entry_row)
{
    json_t *found = json_object_get(entry_row, "differences");
    printf("  the nearest entry is %.12s, of %s:\n", text_at(entry_row, "key"), text_at(entry_row, "file"));
    if (json_array_size(found) == 0)
        puts("    it has the same files, but an include finds another of them");
    for (size_t i = 0; i < json_array_size(found); i++) {
        json_t *each = json_array_get(found, i);
        const char *now = text_at(each, "now");
        const char *then = text_at(each, "then");
        printf("    %s %s\n", text_at(each, "label"), !then ? "is new" : !now ? "is gone" : "differs");
        if (then)
            printf("      then: %s\n", then);
        if (now)
            printf("      now:  %s\n", now);
    }
}

static const char *look_up(const explainer *self, const planned *program, const target *aim, digest key,
                           reason *why)
{
    held_entry held = {0};
    buffer shapes = {0};
    target_shapes(aim, buffer_span(&program->shapes), &shapes);
    reason_set(why, "not in the cache");
    bool found = cache_find(self->cache, key, NULL, &held, why);
    if (found)
        reason_set(why, "%s from %s%s", entry_state_name(held.entry.state), held.origin,
                   entry_is_finished(&held.entry, buffer_span(&shapes))
                       ? ""
                       : "; \"clcc build\" has more to finish");
    buffer_free(&held.value);
    buffer_free(&shapes);
    return found ? "hit" : "miss";
}

static void explain(explainer *self, const planned *program, const recipe *from, const target *aim)
{
    const char *no_key = entry_why_no_key(from, aim, RULES_OF_CLCACHE);
    digest key = entry_key(from, aim);
    digest_hex hex = no_key ? (digest_hex){""} : digest_to_hex(key);
    reason why;
    reason_set(&why, "%s", no_key ? no_key : "");
    const char *outcome = no_key ? "bypass" : look_up(self, program, aim, key, &why);
    buffer facts = {0};
    recipe_describe(from, &facts);
    buffer_add_span(&facts, buffer_span(&aim->identity));
    json_t *closest = outcome[0] == 'm' ? nearest(self, buffer_span(&facts)) : NULL;

    if (self->rows) {
        json_array_append_new(self->rows,
                              json_pack("{s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:O?}", "file",
                                        json_text(span_of(program->name)), "variant",
                                        json_text(span_of(program->variant)), "device",
                                        json_text(buffer_span(&aim->name)), "key", hex.text, "outcome",
                                        outcome, "reason", json_text(span_of(why.text)), "facts",
                                        facts_json(buffer_span(&facts)), "nearest", closest));
    } else {
        printf("%s%s%s on %s\n  %s: %s\n", program->name, *program->variant ? " " : "", program->variant,
               buffer_text(&aim->name), outcome, why.text);
        if (closest)
            print_nearest(closest);
        else if (outcome[0] == 'm')
            puts("  no entry has a source of this name or this content");
        if (!no_key) {
            printf("  the key %s holds:\n", hex.text);
            facts_print(buffer_span(&facts));
        }
    }
    json_decref(closest);
    buffer_free(&facts);
}

static int explain_all(explainer *self, const plan *work)
{
    int status = EXIT_DONE;
    EACH (planned, program, work->programs) {
        recipe from;
        reason why;
        if (planned_resolve(program, &from, &why))
            status = complain(EXIT_FAILED, "%s", why.text);
        else
            EACH (const device *, each, program->devices)
                explain(self, program, &from, &(*each)->target);
        recipe_free(&from);
    }
    if (self->rows)
        json_print(json_pack("{s:O}", "results", self->rows));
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
    EACH (candidate, each, state.candidates) {
        buffer_free(&each->name);
        buffer_free(&each->facts);
    }
    buffer_free(&state.candidates);
    json_decref(state.rows);
    plan_free(&work);
    clcache_close(state.cache);
    return status;
}

const command explain_command = {"explain", "PATH...",  "Say what goes into a key, and why a lookup misses",
                                 1,         ANY_NUMBER, run};
