#include "cache/failure.h"

#include "base/clock.h"

#define KEY_PREFIX "clcache failure 1"
#define NOTE_TAG "FAIL"

static digest key_for(digest subject)
{
    const struct {
        char prefix[sizeof KEY_PREFIX];
        digest subject;
    } whole = {KEY_PREFIX, subject};
    return digest_of((span){(const char *)&whole, sizeof whole});
}

void failure_remember(const clcache *cache, digest subject, uint64_t seconds, const char *why)
{
    buffer value = {0};
    buffer_add_text(&value, NOTE_TAG);
    put_u64(&value, clock_wall() + seconds * SECOND);
    put_span(&value, span_of(why));
    if (!value.failed)
        store_put(cache->local, key_for(subject), buffer_span(&value), STORE_EVICTABLE, NULL);
    buffer_free(&value);
}

bool failure_recall(const clcache *cache, digest subject, reason *why)
{
    buffer value = {0};
    store_get(cache->local, key_for(subject), &value, NULL);
    reader in = {buffer_span(&value), false};
    bool holds = span_is(take_bytes(&in, 4), NOTE_TAG) && take_u64(&in) > clock_wall();
    span text = take_span(&in);
    if (holds)
        reason_set(why, "%.*s in an earlier run", SPAN_ARGS(text));
    buffer_free(&value);
    return holds;
}

bool failure_is_note(span value)
{
    return span_starts_with(value, NOTE_TAG);
}
