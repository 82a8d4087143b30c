#include "cache/loaded.h"

#include "cache/shared_lock.h"
#include "cache/watch.h"

#include <stdlib.h>

/* The size limit for the code that is unpacked for programs that belong to no cache. */
#define DEFAULT_UNPACKED_LIMIT ((uint64_t)1 << 30)

/* Returns a digest of everything besides the bitcode that decides a kernel's machine code. */
static digest origin_of(const entry *from)
{
    const digest parts[] = {digest_of(from->identity), digest_of(from->options)};
    return digest_of((span){(const char *)parts, sizeof parts});
}

static bool is_strict(const loaded_program *self)
{
    return self->cache && self->cache->mode == CLCACHE_MODE_STRICT;
}

static code_form choose_form(loaded_program *self, span binary, bool must_be_open)
{
    code_kernel_list kernels = {0};
    size_t num_size_independent = 0;
    code_list(binary, &kernels, NULL);
    EACH (kernel, kernels)
        num_size_independent += kernel->has_size_independent_code;
    code_form form = is_strict(self)                                             ? CODE_STRICT
                     : must_be_open || (self->cache && self->cache->specializes) ? CODE_OPEN
                     : num_size_independent == kernels.count                     ? CODE_SEALED
                     : num_size_independent == 0                                 ? CODE_OPEN
                                                                                 : code_mixed_form(binary);
    EACH (kernel, kernels)
        if (form != CODE_OPEN && !kernel->has_size_independent_code)
            table_set(&self->lacking, kernel->name, 0);
    self->lacking.failed |= kernels.failed;
    LIST_FREE(kernels);
    return form;
}

static int add_part(loaded_program *self, cl_device_id device, const load_part *from, bool must_be_open,
                    reason *why)
{
    loaded_part *part = PUSH(self->parts);
    if (!part)
        return CL_OUT_OF_HOST_MEMORY;
    *part = (loaded_part){
        {.id = device}, from->key, .form = choose_form(self, from->entry->binary, must_be_open)};
    if (from->device_info) {
        part->device_info.vendor = from->device_info->vendor;
        part->device_info.library = from->device_info->library;
    }
    entry_write(from->entry, &part->held.value);
    if (self->lacking.failed || !entry_read(buffer_span(&part->held.value), &part->held.entry))
        return CL_OUT_OF_HOST_MEMORY;
    digest origin = origin_of(from->entry);
    uint64_t limit = self->cache ? store_unpacked_limit(self->cache->local) : DEFAULT_UNPACKED_LIMIT;
    return code_place(from->entry->binary, digest_span(&origin), part->form, limit, &part->placed, why)
               ? 0
               : CLCACHE_NOT_STORED;
}

int loaded_create(clcache *cache, device_set devices, const load_part *parts, const char *options,
                  bool must_be_open, loaded_program **out, reason *why)
{
    loaded_program *self = malloc(sizeof *self);
    if (!self)
        return CL_OUT_OF_HOST_MEMORY;
    *self = (loaded_program){NULL, cache_retain(cache), devices.context, devices.driver, .references = 1};
    int error = 0;
    span_list binaries = {0};
    for (cl_uint i = 0; !error && i < devices.count; i++)
        error = add_part(self, devices.ids[i], &parts[i], must_be_open, why);
    EACH (part, self->parts)
        APPEND(binaries, (span){part->placed.binary.data, part->placed.binary.size});
    if (!error)
        error = binaries.failed ? CL_OUT_OF_HOST_MEMORY
                                : program_load(devices, binaries.items, options, &self->handle);
    LIST_FREE(binaries);
    EACH (part, self->parts)
        if (!error && cache && part->form == CODE_OPEN)
            watch_begin(cache, part->key, &part->device_info, &part->held.entry,
                        buffer_text(&part->placed.folder));
    if (error)
        loaded_free(self);
    *out = error ? NULL : self;
    return error;
}

void loaded_free(loaded_program *self)
{
    if (!self)
        return;
    EACH (part, self->parts) {
        if (part->form == CODE_OPEN && part->placed.is_transient)
            watch_end(buffer_text(&part->placed.folder));
        placed_code_free(&part->placed);
        buffer_free(&part->held.value);
    }
    if (self->open_copy)
        clReleaseProgram(self->open_copy);
    clcache_close(self->cache);
    table_free(&self->lacking);
    LIST_FREE(self->parts);
    free(self);
}

static cl_program load_open_copy(const loaded_program *self)
{
    device_id_list ids = {0};
    LIST(load_part) parts = {0};
    buffer options = {0};
    EACH (part, self->parts) {
        APPEND(ids, part->device_info.id);
        APPEND(parts, (load_part){&part->held.entry, part->key, &part->device_info});
        buffer_truncate(&options, 0);
        buffer_add_span(&options, part->held.entry.options);
    }
    device_set devices = {self->context, (cl_uint)ids.count, ids.items, self->driver};
    loaded_program *copy = NULL;
    if (!ids.failed && !parts.failed && !options.failed && parts.items)
        loaded_create(self->cache, devices, parts.items, buffer_text(&options), true, &copy, NULL);
    cl_program handle = copy ? copy->handle : NULL;
    loaded_free(copy);
    LIST_FREE(ids);
    LIST_FREE(parts);
    buffer_free(&options);
    return handle;
}

static void log_refusal(const loaded_program *self, const char *kernel)
{
    EACH (part, self->parts) {
        reason why;
        buffer device = {0};
        buffer_add_span(&device, part->held.entry.device);
        if (entry_judge(&part->held.entry, &why) != ENTRY_COMPLETE) {
            reason_set(&why, "strict mode does not compile %s, and the entry is %s", kernel, why.text);
            cache_log(self->cache, outcome_name(CLCACHE_MISS), digest_to_hex(part->key).text, kernel,
                      buffer_text(&device), why.text);
        }
        buffer_free(&device);
    }
}

void loaded_restore(const loaded_program *self, const char *kernel)
{
    EACH (part, self->parts)
        if (part->form != CODE_OPEN)
            code_restore(&part->placed, kernel);
}

cl_program loaded_program_for(loaded_program *self, const char *kernel)
{
    if (!table_get(&self->lacking, span_of(kernel), NULL))
        return self->handle;
    if (is_strict(self)) {
        log_refusal(self, kernel);
        return NULL;
    }
    shared_lock();
    cl_program copy = self->open_copy;
    shared_unlock();
    /* The lock is not held while the driver loads. If two threads each load a copy, the first one's is
     * kept. */
    cl_program fresh = copy ? NULL : load_open_copy(self);
    shared_lock();
    copy = self->open_copy = self->open_copy ? self->open_copy : fresh;
    shared_unlock();
    if (fresh && fresh != copy)
        clReleaseProgram(fresh);
    return copy;
}

bool loaded_hand_out(clcache *cache, const load_part *from, buffer *binary)
{
    digest origin = origin_of(from->entry);
    size_t start = binary->size;
    buffer folder = {0};
    bool known = code_hand_out(from->entry->binary, digest_span(&origin), from->key, binary);
    if (known && cache && code_folder_of(span_from(buffer_span(binary), start), &folder))
        watch_begin(cache, from->key, from->device_info, from->entry, buffer_text(&folder));
    buffer_free(&folder);
    return known;
}
