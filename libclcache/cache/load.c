#include "cache/load.h"

#include "cache/hooks.h"

#include <string.h>

/* PTX carries its entry's key in a comment at its end, which starts like this. */
#define KEY_COMMENT "\n// clcache "

static int load_whole(device_set devices, const load_part *parts, const char *options, cl_program *program)
{
    span_list binaries = {0};
    for (cl_uint i = 0; i < devices.count; i++)
        APPEND(binaries, parts[i].entry->binary);
    int error =
        binaries.failed ? CL_OUT_OF_HOST_MEMORY : program_load(devices, binaries.items, options, program);
    LIST_FREE(binaries);
    return error;
}

/* Whether every binary holds its code kernel by kernel, as driver/code.h describes. */
static bool is_by_kernel(device_set devices, const load_part *parts)
{
    code_kernel_list kernels = {0};
    bool known = devices.driver->compile_kernel != NULL;
    for (cl_uint i = 0; known && i < devices.count; i++)
        known = !entry_is_object(parts[i].entry) && code_list(parts[i].entry->binary, &kernels, NULL);
    LIST_FREE(kernels);
    return known;
}

static int load_by_kernel(clcache *cache, device_set devices, const load_part *parts, const char *options,
                          cl_program *program, reason *why)
{
    /* A sealed program is safe only with hooks. If they cannot be attached, the program is loaded again in
     * the open form, except in strict mode, which must never let the driver compile. */
    for (bool must_be_open = false;; must_be_open = true) {
        loaded_program *loaded = NULL;
        int error = loaded_create(cache, devices, parts, options, must_be_open, &loaded, why);
        if (error)
            return error;
        *program = loaded->handle;
        if (hooks_attach(loaded))
            return 0;
        loaded_free(loaded);
        if (must_be_open || (cache && cache->mode == CLCACHE_MODE_STRICT))
            return 0;
        clReleaseProgram(*program);
        *program = NULL;
    }
}

int cache_load(clcache *cache, device_set devices, const load_part *parts, const char *options,
               cl_program *program, reason *why)
{
    *program = NULL;
    int error = is_by_kernel(devices, parts) ? load_by_kernel(cache, devices, parts, options, program, why)
                                             : load_whole(devices, parts, options, program);
    if (error && error != CLCACHE_NOT_STORED)
        reason_set(why, "the driver refused the stored binary: %s", clcache_strerror(error));
    return error;
}

int entries_load(device_set devices, const entry *entries, cl_program *program, reason *why)
{
    LIST(entry) copies = {0};
    LIST(load_part) parts = {0};
    buffer options = {0};
    APPEND_ARRAY(copies, entries, devices.count);
    buffer_add_span(&options, entries->options);
    EACH (each, copies)
        APPEND(parts, (load_part){.entry = each});
    int error = fail(why, CL_OUT_OF_HOST_MEMORY, "out of memory");
    for (bool can_try = parts.count == devices.count && parts.items && !options.failed; error && can_try;) {
        error = cache_load(NULL, devices, parts.items,
                           entry_is_object(entries) ? NULL : buffer_text(&options), program, why);
        can_try = false;
        EACH (each, copies) {
            can_try |= each->fallback.size > 0;
            each->binary = each->fallback.size > 0 ? each->fallback : each->binary;
            each->fallback.size = 0;
        }
    }
    if (!error)
        reason_set(why, "%s", "");
    LIST_FREE(copies);
    LIST_FREE(parts);
    buffer_free(&options);
    return error;
}

static span without_final_nul(span text)
{
    return (span){text.data, strnlen(text.data, text.size)};
}

void cache_hand_out(clcache *cache, const load_part *part, buffer *binary)
{
    if (!entry_is_object(part->entry) && loaded_hand_out(cache, part, binary))
        return;
    /* A hit leaves the fallback unread, so the entry is read again. The fallback of a target's entry is not
     * handed out, since its PTX may be too new for this driver. */
    held_entry whole = {0};
    bool has_fallback = cache && part->entry->state == BINARY_MACHINE_CODE &&
                        cache_lookup(cache, part->key, part->device_info, NULL, &whole, NULL) &&
                        whole.entry.fallback.size > 0 && entry_is_for(&whole.entry, part->device_info);
    if (has_fallback) {
        span text = without_final_nul(whole.entry.fallback);
        buffer_add_span(binary, text);
        buffer_format(binary, KEY_COMMENT "%s\n", digest_to_hex(part->key).text);
        buffer_add_span(binary, span_from(whole.entry.fallback, text.size));
    } else {
        buffer_add_span(binary, part->entry->binary);
    }
    buffer_free(&whole.value);
}

bool cache_take_back(const clcache *cache, span binary, const device_info *device, digest *key,
                     held_entry *out)
{
    const size_t comment_size = strlen(KEY_COMMENT) + sizeof(digest_hex);
    bool is_archive = code_find_key(binary, key);
    span text = without_final_nul(binary);
    span comment = span_from(text, text.size > comment_size ? text.size - comment_size : text.size);
    text.size -= comment.size;
    bool is_text =
        span_starts_with(comment, KEY_COMMENT) && digest_parse(span_from(comment, strlen(KEY_COMMENT)), key);
    /* Some applications edit PTX, so the key alone does not prove that the text is still the entry's. */
    return (is_archive || is_text) && cache_lookup(cache, *key, device, NULL, out, NULL) &&
           entry_is_for(&out->entry, device) &&
           (is_archive || span_equal(text, without_final_nul(out->entry.fallback)));
}
