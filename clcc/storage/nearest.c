/* Comparing each miss with each entry would take quadratic time, so entries are indexed by groups. The
 * members of a group share a source, by name or by content, and also agree in some subset of three parts:
 * their files, their options and their device. A search compares a bounded number of entries from each group
 * that the miss would belong to, starting with the group that agrees in the most parts. */
#include "storage/nearest.h"

#include "base/property.h"
#include "driver/identity.h"
#include "recipe/options.h"
#include "storage/browse.h"

enum { FILES, OPTIONS, DEVICE, PARTS, MIN_COMPARED = 4 };

typedef struct candidate {
    digest key;
    buffer name;
    buffer properties;
    size_t last_search; /* the number of the last search that compared it */
} candidate;

typedef struct member {
    size_t candidate;
    size_t previous; /* the 1-based index of the group's previous member, or 0 */
} member;

static bool is_source(span label)
{
    return span_starts_with(label, "source ");
}

static bool is_file(span label)
{
    return (is_source(label) || span_starts_with(label, "header ")) && !span_contains(label, ", its name");
}

/* Returns the text by which two properties are compared. That is the whole line, except for a file, where it
 * is only the digest, since renaming a file does not change the key. */
static span comparable_text(span label, span value)
{
    if (value.size == 0)
        return label;
    return is_file(label) ? value : (span){label.data, (size_t)(value.data + value.size - label.data)};
}

static size_t part_of(span label)
{
    if (is_file(label))
        return FILES;
    return span_contains(label, "options") || span_is(label, "definitions") ? OPTIONS : DEVICE;
}

uint64_t options_unordered_hash(span options)
{
    uint64_t sum = 0;
    for (span word; options_next(&options, &word);) {
        digest hash = digest_of(word);
        sum += take_u64(&(reader){digest_span(&hash), false});
    }
    return sum;
}

/* Appends the names of the groups that these properties belong to, starting with those that agree in the most
 * parts. A group's name is a digest. */
static void list_groups(span properties, digest_list *groups)
{
    static const unsigned combinations[] = {7, 6, 5, 3, 4, 2, 1, 0}; /* a bit for each part that agrees */
    buffer parts[PARTS] = {{0}};
    span_list sources = {0}; /* each source's name and its digest */
    for (span label, value; property_next(&properties, &label, &value);) {
        /* The same options in another order are the likeliest cause of a miss, so they count as agreeing. */
        if (part_of(label) == OPTIONS)
            put_u64(&parts[OPTIONS], options_unordered_hash(value));
        else
            put_span(&parts[part_of(label)], comparable_text(label, value));
        if (is_source(label) && is_file(label)) {
            must(APPEND(sources, label));
            must(APPEND(sources, value));
        }
    }
    digest sums[PARTS];
    for (size_t part = 0; part < PARTS; part++) {
        sums[part] = digest_of(buffer_span(&parts[part]));
        buffer_free(&parts[part]);
    }
    for (size_t i = 0; i < LENGTH(combinations); i++)
        EACH (source, sources) {
            digest name[PARTS + 1] = {[PARTS] = digest_of(*source)};
            for (size_t part = 0; part < PARTS; part++)
                name[part] = combinations[i] >> part & 1 ? sums[part] : name[part];
            APPEND(*groups, digest_of((span){(const char *)name, sizeof name}));
        }
    LIST_FREE(sources);
}

static void add_candidate(void *user, const stored_entry *each)
{
    nearest_index *self = user;
    candidate *added = must(PUSH(self->candidates));
    added->key = each->key;
    buffer_add_span(&added->name, each->entry.name);
    buffer_add_span(&added->properties, each->entry.ingredients);
    identity_scrub(identity_keyed_part(each->entry.identity), &added->properties);

    digest_list groups = {0};
    list_groups(buffer_span(&added->properties), &groups);
    EACH (group, groups) {
        member joined = {self->candidates.count - 1, 0};
        table_get(&self->groups, digest_span(group), &joined.previous);
        must(APPEND(self->members, joined));
        table_set(&self->groups, digest_span(group), self->members.count);
    }
    LIST_FREE(groups);
}

typedef struct {
    table texts;  /* the set of comparable_text() of all properties */
    table places; /* maps a label to the offset of its line */
    span properties;
} property_index;

static property_index index_properties(span properties)
{
    property_index index = {.properties = properties};
    for (span rest = properties, label, value; property_next(&rest, &label, &value);) {
        table_set(&index.texts, comparable_text(label, value), 0);
        table_set(&index.places, label, (size_t)(label.data - properties.data));
    }
    return index;
}

static bool shares(const property_index *index, span label, span value)
{
    return table_get(&index->texts, comparable_text(label, value), NULL);
}

static json_t *value_in(const property_index *index, span label)
{
    size_t place;
    span value;
    if (!table_get(&index->places, label, &place))
        return json_null();
    span line = span_from(index->properties, place);
    property_next(&line, &label, &value);
    return json_text(value);
}

static void index_free(property_index *index)
{
    table_free(&index->texts);
    table_free(&index->places);
}

/* Counts the differences, and appends them to `found` unless that is NULL. */
static size_t compare(const property_index *now, span properties, json_t *found)
{
    size_t count = 0;
    property_index then = index_properties(properties);
    for (span rest = now->properties, label, value; property_next(&rest, &label, &value);) {
        bool differs = !shares(&then, label, value);
        count += differs;
        if (differs && found)
            json_array_append_new(found, json_pack("{s:o, s:o, s:o}", "label", json_text(label), "now",
                                                   json_text(value), "then", value_in(&then, label)));
    }
    for (span rest = properties, label, value; property_next(&rest, &label, &value);) {
        bool is_gone = !shares(now, label, value) && !table_get(&now->places, label, NULL);
        count += is_gone;
        if (is_gone && found)
            json_array_append_new(found, json_pack("{s:o, s:n, s:o}", "label", json_text(label), "now",
                                                   "then", json_text(value)));
    }
    index_free(&then);
    return count;
}

static const candidate *search(nearest_index *self, const property_index *now)
{
    const member *members = self->members.items;
    size_t allowance = MIN_COMPARED + self->candidates.count / self->searches;
    const candidate *best = NULL;
    size_t fewest = SIZE_MAX;
    digest_list groups = {0};
    list_groups(now->properties, &groups);
    self->searches_done++;
    /* Only the first group can have an entry with no difference, so one difference ends the search. */
    EACH (group, groups) {
        size_t number = 0;
        table_get(&self->groups, digest_span(group), &number);
        for (size_t left = allowance; number > 0 && left > 0 && fewest > 1; left--) {
            candidate *each = self->candidates.items + members[number - 1].candidate;
            size_t count = each->last_search == self->searches_done
                               ? SIZE_MAX
                               : compare(now, buffer_span(&each->properties), NULL);
            each->last_search = self->searches_done;
            best = count < fewest ? each : best;
            fewest = count < fewest ? count : fewest;
            number = members[number - 1].previous;
        }
    }
    LIST_FREE(groups);
    return best;
}

json_t *nearest_find(nearest_index *self, span properties)
{
    if (!self->is_loaded)
        browse(NULL, add_candidate, self);
    self->is_loaded = true;
    property_index now = index_properties(properties);
    const candidate *best = search(self, &now);
    json_t *found = best ? json_array() : NULL;
    if (best)
        compare(&now, buffer_span(&best->properties), found);
    index_free(&now);
    return best ? json_pack("{s:s, s:o, s:o}", "key", digest_to_hex(best->key).text, "file",
                            json_text(buffer_span(&best->name)), "differences", found)
                : NULL;
}

void nearest_free(nearest_index *self)
{
    EACH (each, self->candidates) {
        buffer_free(&each->name);
        buffer_free(&each->properties);
    }
    LIST_FREE(self->candidates);
    LIST_FREE(self->members);
    table_free(&self->groups);
}
