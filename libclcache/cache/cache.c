#include "cache/cache.h"

#include "base/file.h"

#include <unistd.h>

store *cache_store_at(const clcache *cache, size_t index)
{
    if (index-- == 0)
        return cache->local;
    return index < COUNT(store *, cache->bundles) ? ITEMS(store *, cache->bundles)[index] : NULL;
}

static bool was_refused(span binary, const buffer *refused)
{
    if (refused)
        EACH (digest, each, *refused)
            if (digest_equal(*each, digest_of(binary)))
                return true;
    return false;
}

span cache_next_binary(const entry *found, const buffer *refused)
{
    if (!was_refused(found->binary, refused))
        return found->binary;
    return was_refused(found->fallback, refused) ? span_of("") : found->fallback;
}

/* An entry that is down to its fallback is not machine code. */
static entry as_usable(entry found, const buffer *refused)
{
    if (was_refused(found.binary, refused))
        found.state = ENTRY_UNFINISHED;
    return found;
}

bool cache_find(const clcache *cache, digest key, const buffer *refused, held_entry *out, reason *why)
{
    buffer_free(&out->value);
    out->origin = NULL;
    store *source;
    for (size_t i = 0; (source = cache_store_at(cache, i)); i++) {
        held_entry next = {.origin = store_path(source)};
        bool usable =
            (refused && refused->size == 0 ? store_get_front : store_get)(source, key, &next.value, why) &&
            entry_read(buffer_span(&next.value), &next.entry) &&
            cache_next_binary(&next.entry, refused).size > 0;
        if (usable)
            next.entry = as_usable(next.entry, refused);
        bool better = usable && (!out->origin || entry_compare(&next.entry, &out->entry) > 0);
        buffer_free(better ? &out->value : &next.value);
        if (better)
            *out = next;
    }
    return out->origin != NULL;
}

const char *outcome_name(clcache_outcome outcome)
{
    static const char *const names[] = {
        [CLCACHE_HIT] = "hit", [CLCACHE_MISS] = "miss", [CLCACHE_BYPASS] = "bypass"};
    return names[outcome];
}

void cache_log(const clcache *cache, clcache_outcome outcome, const char *key, const char *name,
               const char *device, const char *why)
{
    if (cache->log.size == 0)
        return;
    buffer text = {0};
    buffer line = {0};
    buffer_format(&text, "%s %s %s [%s on %s]", outcome_name(outcome), *key ? key : "-", why, name, device);
    if (cache->complaint.text[0])
        buffer_format(&text, " (ignored: %s)", cache->complaint.text);
    buffer_add_escaped(&line, buffer_span(&text), NULL);
    buffer_add_text(&line, "\n");
    if (span_is(buffer_span(&cache->log), "stderr"))
        file_append_to(STDERR_FILENO, buffer_span(&line));
    else
        file_append(buffer_text(&cache->log), buffer_span(&line));
    buffer_free(&text);
    buffer_free(&line);
}
