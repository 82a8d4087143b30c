#include "cache/cache.h"

#include "base/file.h"
#include "base/printable.h"
#include "cache/merge.h"
#include "driver/isa.h"

#include <unistd.h>

bool cache_writes(const clcache *cache)
{
    return cache->mode == CLCACHE_MODE_READWRITE || cache->mode == CLCACHE_MODE_REFRESH;
}

store *cache_store_at(const clcache *cache, size_t index)
{
    if (index-- == 0)
        return cache->local;
    return index < cache->bundles.count ? cache->bundles.items[index] : NULL;
}

const char *cache_read_at(const clcache *cache, size_t index, digest key, value_part part, buffer *value,
                          reason *why)
{
    store *source = cache_store_at(cache, index);
    if (!source && (!cache_store_at(cache, index - 1) || cache->mode == CLCACHE_MODE_OFF))
        return NULL;
    if (!(source ? value_read(source, key, part, value, why) : embedding_get(key, part, value, why)))
        buffer_free(value);
    return source ? store_path(source) : EMBEDDED_ORIGIN;
}

bool cache_was_refused(span binary, const digest_list *refused)
{
    if (refused)
        EACH (each, *refused)
            if (digest_equal(*each, digest_of(binary)))
                return true;
    return false;
}

/* Puts the fallback in place of a binary that the driver refused. Returns false when there is nothing left to
 * try. */
static bool pass_over_refused(entry *found, const digest_list *refused)
{
    if (!cache_was_refused(found->binary, refused))
        return true;
    found->state = BINARY_DRIVERS_OWN;
    found->note = span_of("the driver refused the machine code");
    found->binary = found->fallback;
    found->fallback = span_of("");
    return found->binary.size > 0 && !cache_was_refused(found->binary, refused);
}

bool cache_lookup(const clcache *cache, digest key, const device_info *device, const digest_list *refused,
                  held_entry *out, reason *why)
{
    buffer_free(&out->value);
    out->origin = NULL;
    /* A refusal is remembered by the digest of a binary, and merging would change that digest. So after a
     * refusal the stores' entries are tried one by one. */
    bool merges = !refused || refused->count == 0;
    value_part part = refused && merges ? VALUE_FRONT : VALUE_WHOLE;
    held_entry next = {0};
    for (size_t i = 0; (next.origin = cache_read_at(cache, i, key, part, &next.value, why)); i++) {
        bool usable = entry_read(buffer_span(&next.value), &next.entry) &&
                      (!device || identity_passes_checks(next.entry.identity, device, why)) &&
                      pass_over_refused(&next.entry, refused);
        if (usable && (!out->origin || next.entry.state > out->entry.state)) {
            held_entry lesser = *out;
            *out = next;
            next = lesser;
        }
        if (usable && next.origin && merges)
            entry_merge(out, &next.entry);
        buffer_free(&next.value);
    }
    return out->origin != NULL;
}

void cache_describe_hit(const held_entry *found, reason *words)
{
    const isa *set = isa_of_identity(found->entry.identity);
    entry_judge(&found->entry, words);
    if (set)
        reason_set(words, "built for %s, %s", set->name, words->text);
    reason_set(words, "served from %s, %s", found->origin ? found->origin : "the cache", words->text);
}

static bool merge_value(void *user, span current, buffer *replacement)
{
    const held_entry *added = user;
    held_entry merged = {0};
    if (!entry_read(current, &merged.entry))
        return buffer_add(replacement, added->value.data, added->value.size) != NULL;
    bool changed = entry_merge(&merged, &added->entry);
    buffer_add_span(replacement, buffer_span(&merged.value));
    buffer_free(&merged.value);
    return changed;
}

bool cache_merge(const clcache *cache, digest key, const held_entry *added, reason *why)
{
    return store_update(cache->local, key, merge_value, (void *)added, STORE_EVICTABLE, why);
}

const char *outcome_name(clcache_outcome outcome)
{
    static const char *const names[] = {
        [CLCACHE_HIT] = "hit", [CLCACHE_MISS] = "miss", [CLCACHE_BYPASS] = "bypass"};
    return names[outcome];
}

void cache_log(const clcache *cache, const char *event, const char *key, const char *name, const char *device,
               const char *why)
{
    if (cache->log.size == 0)
        return;
    buffer text = {0};
    buffer line = {0};
    buffer_format(&text, "%s %s %s [%s on %s]", event, *key ? key : "-", why, name, device);
    if (cache->complaint.text[0])
        buffer_format(&text, " (ignored: %s)", cache->complaint.text);
    buffer escaped = {0};
    buffer_add_escaped(&escaped, buffer_span(&text), NULL);
    printable_add(&line, buffer_span(&escaped));
    buffer_free(&escaped);
    buffer_add_text(&line, "\n");
    if (span_is(buffer_span(&cache->log), "stderr"))
        file_append_to(STDERR_FILENO, buffer_span(&line));
    else
        file_append(buffer_text(&cache->log), buffer_span(&line));
    buffer_free(&text);
    buffer_free(&line);
}
