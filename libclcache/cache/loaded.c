#include "cache/loaded.h"

#include "cache/shared_lock.h"
#include "cache/watch.h"

#include <stdlib.h>

/* For the folders of programs that belong to no cache. */
#define DEFAULT_UNPACKED_LIMIT ((uint64_t)1 << 30)

/* All besides the bitcode that decides a kernel's machine code. */
static digest origin_of(const entry *from)
{
    const digest parts[] = {digest_of(from->identity), digest_of(from->options)};
    return digest_of((span){(const char *)parts, sizeof parts});
}

static bool is_strict(const loaded_program *self)
{
    return self->cache && self->cache->mode == CLCACHE_MODE_STRICT;
}

static code_form choose_form(loaded_program *self, span binary, bool opens)
{
    buffer kernels = {0};
    size_t generic = 0;
    code_list(binary, &kernels, NULL);
    EACH (code_kernel, kernel, kernels)
        generic += kernel->has_generic;
    code_form form = is_strict(self)                                      ? CODE_STRICT
                     : opens || (self->cache && self->cache->specializes) ? CODE_OPEN
                     : generic == COUNT(code_kernel, kernels)             ? CODE_SEALED
                     : generic == 0                                       ? CODE_OPEN
                                                                          : code_mixed_form(binary);
    EACH (code_kernel, kernel, kernels)
        if (form != CODE_OPEN && !kernel->has_generic)
            table_set(&self->lacking, kernel->name, 0);
    self->lacking.failed |= kernels.failed;
    buffer_free(&kernels);
    return form;
}

static int add_part(loaded_program *self, cl_device_id device, const load_part *from, bool opens, reason *why)
{
    loaded_part *part = PUSH(loaded_part, self->parts);
    if (!part)
        return CL_OUT_OF_HOST_MEMORY;
    *part = (loaded_part){{.id = device}, from->key, .form = choose_form(self, from->entry->binary, opens)};
    if (from->target) {
        part->target.vendor = from->target->vendor;
        part->target.library = from->target->library;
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

int loaded_create(clcache *cache, device_set devices, const load_part *parts, const char *options, bool opens,
                  loaded_program **out, reason *why)
{
    loaded_program *self = malloc(sizeof *self);
    if (!self)
        return CL_OUT_OF_HOST_MEMORY;
    *self = (loaded_program){NULL, cache_retain(cache), devices.context, devices.driver, .references = 1};
    int error = 0;
    buffer binaries = {0};
    for (cl_uint i = 0; !error && i < devices.count; i++)
        error = add_part(self, devices.ids[i], &parts[i], opens, why);
    EACH (loaded_part, part, self->parts)
        buffer_add(&binaries, &(span){part->placed.binary.data, part->placed.binary.size}, sizeof(span));
    if (!error)
        error = binaries.failed ? CL_OUT_OF_HOST_MEMORY
                                : program_load(devices, ITEMS(span, binaries), options, &self->handle);
    buffer_free(&binaries);
    EACH (loaded_part, part, self->parts)
        if (!error && cache && part->form == CODE_OPEN)
            watch_begin(cache, part->key, &part->target, &part->held.entry,
                        buffer_text(&part->placed.folder));
    if (error)
        loaded_free(self);
    *out = error ? NULL : self;
    return error;
}

void loaded_free(loaded_program *self)
{
    EACH (loaded_part, part, self->parts) {
        if (part->form == CODE_OPEN && part->placed.is_transient)
            watch_end(buffer_text(&part->placed.folder));
        placed_code_free(&part->placed);
        buffer_free(&part->held.value);
    }
    if (self->open_twin)
        clReleaseProgram(self->open_twin);
    clcache_close(self->cache);
    table_free(&self->lacking);
    buffer_free(&self->parts);
    free(self);
}

static cl_program load_open_twin(const loaded_program *self)
{
    buffer ids = {0};
    buffer parts = {0};
    buffer options = {0};
    EACH (loaded_part, part, self->parts) {
        buffer_add(&ids, &part->target.id, sizeof(cl_device_id));
        buffer_add(&parts, &(load_part){&part->held.entry, part->key, &part->target}, sizeof(load_part));
        buffer_truncate(&options, 0);
        buffer_add_span(&options, part->held.entry.options);
    }
    device_set devices = {self->context, (cl_uint)COUNT(cl_device_id, ids), ITEMS(cl_device_id, ids),
                          self->driver};
    loaded_program *twin = NULL;
    if (!ids.failed && !parts.failed && !options.failed && parts.data)
        loaded_create(self->cache, devices, ITEMS(load_part, parts), buffer_text(&options), true, &twin,
                      NULL);
    cl_program handle = twin ? twin->handle : NULL;
    if (twin)
        loaded_free(twin);
    buffer_free(&ids);
    buffer_free(&parts);
    buffer_free(&options);
    return handle;
}

static void log_refusal(const loaded_program *self, const char *kernel)
{
    EACH (loaded_part, part, self->parts) {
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
    EACH (loaded_part, part, self->parts)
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
    cl_program twin = self->open_twin;
    shared_unlock();
    cl_program fresh = twin ? NULL : load_open_twin(self);
    shared_lock();
    twin = self->open_twin = self->open_twin ? self->open_twin : fresh;
    shared_unlock();
    if (fresh && fresh != twin)
        clReleaseProgram(fresh);
    return twin;
}

bool loaded_hand_out(clcache *cache, const load_part *from, buffer *binary)
{
    digest origin = origin_of(from->entry);
    size_t start = binary->size;
    buffer folder = {0};
    bool known = code_hand_out(from->entry->binary, digest_span(&origin), from->key, binary);
    if (known && cache && code_folder_of(span_from(buffer_span(binary), start), &folder))
        watch_begin(cache, from->key, from->target, from->entry, buffer_text(&folder));
    buffer_free(&folder);
    return known;
}
