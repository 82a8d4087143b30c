/* The layer's clCreateProgramWithBinary(). A binary that we handed out is loaded from its entry, so that the
 * program has all of the entry's machine code, and what it compiles is added to the entry. Strict mode
 * refuses a binary from which the driver would compile. */
#include "cache/journal.h"
#include "cache/load.h"
#include "driver/identify.h"
#include "layer/layer.h"

typedef struct {
    device_info device_info;
    digest key;
    held_entry held;
} given_binary;

typedef enum { PASS_TO_DRIVER, LOAD_AS_ENTRY, REFUSED } binary_verdict;

static bool could_compile(span binary)
{
    code_kernel_list kernels = {0};
    bool could = code_list(binary, &kernels, NULL) ? kernels.count > 0 && code_is_open(binary)
                                                   : drivers_why_compiles(binary) != NULL;
    LIST_FREE(kernels);
    return could;
}

static binary_verdict refuse(const clcache *cache, const device_info *device, const char *words)
{
    reason why;
    reason_set(&why, "strict mode does not load a binary that is %s", words);
    cache_log(cache, outcome_name(CLCACHE_BYPASS), "", "<binary>", buffer_text(&device->name), why.text);
    journal_note(EVENT_BYPASS, span_of(why.text));
    return REFUSED;
}

/* Strict mode judges a binary from elsewhere as if it were an entry, and loads it as one if it passes. */
static binary_verdict judge(const clcache *cache, span binary, given_binary *out)
{
    bool is_known = cache_take_back(cache, binary, &out->device_info, &out->key, &out->held);
    bool is_open = code_is_open(binary);
    reason words;
    if (cache->mode != CLCACHE_MODE_STRICT)
        return is_known ? LOAD_AS_ENTRY : PASS_TO_DRIVER;
    if (!is_known)
        out->held.entry =
            (entry){BINARY_DRIVERS_OWN, .identity = buffer_span(&out->device_info.stored), .binary = binary};
    if (entry_judge(&out->held.entry, &words) == ENTRY_PARTIAL)
        return refuse(cache, &out->device_info,
                      is_known || !is_open ? words.text : "partial; build the program from its source");
    return LOAD_AS_ENTRY;
}

static cl_program CL_API_CALL create_with_binary(cl_context context, cl_uint count, const cl_device_id *ids,
                                                 const size_t *sizes, const unsigned char **binaries,
                                                 cl_int *statuses, cl_int *error)
{
    clcache *cache = cache_or_default(NULL);
    LIST(given_binary) given = {0};
    LIST(load_part) parts = {0};
    bool is_refused = false;
    bool loads_entries = cache && context && ids && sizes && binaries && count > 0;
    for (cl_uint i = 0; loads_entries && i < count; i++) {
        span binary = {(const char *)binaries[i], binaries[i] ? sizes[i] : 0};
        /* A binary from which nothing can be compiled goes straight to the driver. That includes the sealed
         * ones that a library inside the application loads. */
        given_binary *each = could_compile(binary) ? PUSH(given) : NULL;
        binary_verdict verdict = each && !device_identify(ids[i], &each->device_info)
                                     ? judge(cache, binary, each)
                                     : PASS_TO_DRIVER;
        is_refused = verdict == REFUSED;
        loads_entries = verdict == LOAD_AS_ENTRY;
    }
    EACH (each, given)
        APPEND(parts, (load_part){&each->held.entry, each->key, &each->device_info});
    cl_program program = NULL;
    if (loads_entries && given.items && !parts.failed) {
        device_set devices = {context, count, ids, given.items[0].device_info.driver};
        is_refused = cache_load(cache, devices, parts.items, NULL, &program, NULL) &&
                     cache->mode == CLCACHE_MODE_STRICT;
    }
    EACH (each, given) {
        device_info_free(&each->device_info);
        buffer_free(&each->held.value);
    }
    LIST_FREE(given);
    LIST_FREE(parts);

    static atomic_bool was_noted;
    if (program)
        journal_note(EVENT_RELOADED, span_of(""));
    else if (!atomic_exchange(&was_noted, true))
        journal_note(EVENT_BINARY, span_of(""));
    if (!program && !is_refused)
        return below.clCreateProgramWithBinary(context, count, ids, sizes, binaries, statuses, error);
    for (cl_uint i = 0; statuses && i < count; i++)
        statuses[i] = program ? CL_SUCCESS : CL_INVALID_BINARY;
    if (error)
        *error = program ? CL_SUCCESS : CL_INVALID_BINARY;
    return program;
}

void intercept_binaries(cl_icd_dispatch *calls)
{
    calls->clCreateProgramWithBinary = create_with_binary;
}
