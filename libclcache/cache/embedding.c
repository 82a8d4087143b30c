#include "cache/embedding.h"

#include <pthread.h>
#include <string.h>

#define KEY_PREFIX "clcache source 1:"
#define SOURCE_TAG "SRC1"
#define TEXT_TAG "TXT1"

typedef struct {
    const void *bytes;
    store *store;
} embedding;

/* Readers copy what they need while they hold the lock, so a library may be unloaded at any time. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static LIST(embedding) embeddings;

static void take_lock(void)
{
    pthread_rwlock_wrlock(&lock);
}

static void drop_lock(void)
{
    pthread_rwlock_unlock(&lock);
}

/* A forked child cannot unlock the lock, since glibc knows a writer by the id of its thread. */
static void renew_lock(void)
{
    pthread_rwlock_init(&lock, NULL);
}

static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, renew_lock);
}

int clcache_embed(const void *bundle, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!bundle)
        return CLCACHE_INVALID_ARGUMENT;
    pthread_once(&once, watch_forks);
    embedding added = {bundle, store_open_memory((span){bundle, size}, EMBEDDED_ORIGIN)};
    take_lock();
    bool kept = added.store && APPEND(embeddings, added);
    drop_lock();
    if (!kept)
        store_close(added.store);
    return kept ? 0 : CL_OUT_OF_HOST_MEMORY;
}

void clcache_unembed(const void *bundle)
{
    take_lock();
    EACH (each, embeddings)
        if (each->bytes == bundle) {
            store_close(each->store);
            *each = embeddings.items[--embeddings.count];
            break;
        }
    if (embeddings.count == 0)
        LIST_FREE(embeddings);
    drop_lock();
}

bool embedding_get(digest key, value_part part, buffer *value, reason *why)
{
    bool found = false;
    pthread_rwlock_rdlock(&lock);
    EACH (each, embeddings)
        found = found || value_read(each->store, key, part, value, why);
    drop_lock();
    return found;
}

/* ---- Sources ---- */

digest embedding_source_key(const char *path)
{
    digest key = digest_of(span_of(path[0] == '/' ? KEY_PREFIX "/" : KEY_PREFIX));
    for (span rest = span_of(path), part; span_split(&rest, '/', &part);)
        if (part.size > 0 && !span_is(part, ".")) {
            const digest parts[] = {key, digest_of(part)};
            key = digest_of((span){(const char *)parts, sizeof parts});
        }
    return key;
}

void embedding_write_source(const embedded_source *source, void (*add)(void *user, digest key, buffer *value),
                            void *user)
{
    buffer value = {0};
    buffer_add_text(&value, SOURCE_TAG);
    put_u32(&value, (uint32_t)source->files.count);
    EACH (file, source->files) {
        buffer text = {0};
        buffer_add_text(&text, TEXT_TAG);
        buffer_add_span(&text, buffer_span(&file->text));
        digest key = digest_of(buffer_span(&text));
        put_span(&value, buffer_span(&file->name));
        put_digest(&value, key);
        add(user, key, &text);
        buffer_free(&text);
    }
    EACH (note, source->searches) {
        put_u32(&value, (uint32_t)note->from);
        put_u32(&value, (uint32_t)note->found);
        put_u32(&value, (uint32_t)note->found_under);
        put_span(&value, buffer_span(&note->directive));
    }
    add(user, embedding_source_key(buffer_text(&source->files.items[0].name)), &value);
    buffer_free(&value);
}

static bool read_text(store *from, digest key, buffer *text)
{
    if (!store_get(from, key, text, NULL) || !span_starts_with(buffer_span(text), TEXT_TAG))
        return false;
    size_t size = text->size - strlen(TEXT_TAG);
    memmove(text->data, text->data + strlen(TEXT_TAG), size);
    buffer_truncate(text, size);
    return true;
}

static bool read_source(store *from, span value, embedded_source *out)
{
    reader in = {value, false};
    bool sound = span_is(take_bytes(&in, 4), SOURCE_TAG);
    uint32_t count = take_u32(&in);
    for (uint32_t i = 0; sound && i < count; i++) {
        embedded_file *file = PUSH(out->files);
        span name = take_span(&in);
        sound = file && read_text(from, take_digest(&in), &file->text) &&
                buffer_add(&file->name, name.data, name.size);
    }
    while (sound && in.rest.size > 0 && !in.overrun) {
        header_search_note note = {.from = take_u32(&in)};
        note.found = take_u32(&in);
        note.found_under = take_u32(&in);
        sound = note.found < count && embedded_add_search(out, note, take_span(&in));
    }
    return sound && count > 0 && reader_finished(&in);
}

/* Leaves `out` empty for a path that is not embedded. A damaged bundle is an error and not a reason to read
 * the disk, since the file of that name there may be a different source. */
static int find_source(const char *path, embedded_source *out, reason *why)
{
    buffer first = {0};
    buffer value = {0};
    int error = 0;
    pthread_rwlock_rdlock(&lock);
    EACH (each, embeddings) {
        reason fault = {""};
        if (error || !store_get(each->store, embedding_source_key(path), &value, &fault)) {
            if (fault.text[0])
                error =
                    fail(why, CLCACHE_UNREADABLE, "cannot tell whether %s is embedded: %s", path, fault.text);
        } else if (first.size == 0) {
            if (!buffer_add(&first, value.data, value.size) ||
                !read_source(each->store, buffer_span(&value), out))
                error = fail(why, CLCACHE_UNREADABLE, "cannot read the embedded copy of %s", path);
        } else if (!span_equal(buffer_span(&first), buffer_span(&value))) {
            error =
                fail(why, CLCACHE_INVALID_ARGUMENT,
                     "two parts of this program embed different sources as %s; give one another path", path);
        }
    }
    drop_lock();
    buffer_free(&first);
    buffer_free(&value);
    return error;
}

int embedding_resolve(const clcache_request *request, recipe *out, reason *why)
{
    LIST(embedded_source) sources = {0};
    int error = 0;
    *out = (recipe){0};
    for (size_t i = 0; !error && request && request->inputs && i < request->num_inputs; i++) {
        const clcache_input *input = &request->inputs[i];
        embedded_source *source = PUSH(sources);
        if (!source)
            error = fail(why, CL_OUT_OF_HOST_MEMORY, "out of memory while reading the sources");
        else if (input->name && !input->data)
            error = find_source(input->name, source, why);
    }
    if (!error)
        error = recipe_resolve_embedded(request, NULL, sources.items, out, why);
    EACH (source, sources)
        embedded_source_free(source);
    LIST_FREE(sources);
    return error;
}
