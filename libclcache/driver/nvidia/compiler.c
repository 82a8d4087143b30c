#include "driver/nvidia/compiler.h"

#include "base/thread.h"
#include "recipe/options.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define FRONT_END "libnvidia-nvvm.so.4"
#define ASSEMBLER "libnvidia-ptxjitcompiler.so.1"

/* The front end takes an array of properties. Each is one of these numbers followed by its values, and a zero
 * ends the array. */
enum { WITH_HEADER = 1, WITH_CAPABILITY = 3, WITH_LANGUAGE = 4, WITH_DRIVER_FLAG = 5, DEFAULT_LANGUAGE = 30 };

/* From this compute capability on, the driver assembles for the "a" form of a GPU, such as sm_90a, whose
 * instructions later GPUs may lack. */
enum { FIRST_SPECIFIC = 90 };

typedef int text_size_query(void *job, size_t *size);
typedef int text_query(void *job, char *text);

static struct {
    int (*compile_source)(const char *source, const char *options, const uintptr_t *with, void **out,
                          void **log);
    int (*link_bitcode)(unsigned count, const span *modules, const char *options, const uintptr_t *with,
                        void **out, void **log);
    int (*compile_bitcode)(const char *bitcode, size_t size, const char *options, const uintptr_t *with,
                           void **out, void **log);
    const char *(*read_buffer)(void *handle, size_t *size);
    void (*free_buffer)(void **handle);

    int (*create)(void **job, size_t size, const char *ptx);
    int (*assemble)(void *job, int count, const char *const *options);
    int (*destroy)(void **job);
    text_size_query *cubin_size, *errors_size, *remarks_size;
    text_query *cubin, *errors, *remarks;
} calls;

/* Whether this release of the assembler takes --split-compile. */
static bool can_split;

static bool load_calls(reason *why)
{
    const struct {
        const char *library;
        const char *name;
        void *place;
    } wanted[] = {
        {FRONT_END, "NvCliCompileSource", &calls.compile_source},
        {FRONT_END, "NvCliLinkBitcode", &calls.link_bitcode},
        {FRONT_END, "NvCliCompileBitcode", &calls.compile_bitcode},
        {FRONT_END, "NvCliGetBufferData", &calls.read_buffer},
        {FRONT_END, "NvCliFreeBuffer", &calls.free_buffer},
        {ASSEMBLER, "nvPTXCompilerCreate", &calls.create},
        {ASSEMBLER, "nvPTXCompilerCompile", &calls.assemble},
        {ASSEMBLER, "nvPTXCompilerDestroy", &calls.destroy},
        {ASSEMBLER, "nvPTXCompilerGetCompiledProgramSize", &calls.cubin_size},
        {ASSEMBLER, "nvPTXCompilerGetCompiledProgram", &calls.cubin},
        {ASSEMBLER, "nvPTXCompilerGetErrorLogSize", &calls.errors_size},
        {ASSEMBLER, "nvPTXCompilerGetErrorLog", &calls.errors},
        {ASSEMBLER, "nvPTXCompilerGetInfoLogSize", &calls.remarks_size},
        {ASSEMBLER, "nvPTXCompilerGetInfoLog", &calls.remarks},
    };
    for (size_t i = 0; i < LENGTH(wanted); i++) {
        void *library = dlopen(wanted[i].library, RTLD_LAZY | RTLD_LOCAL);
        void *function = library ? dlsym(library, wanted[i].name) : NULL;
        if (!function)
            return because(why, library ? "%s is of a release that lacks %s" : "%s is missing",
                           wanted[i].library, wanted[i].name);
        *(void **)wanted[i].place = function;
    }
    return true;
}

/* Assembling an empty program shows whether the assembler knows the GPU, and whether it can use several
 * cores. */
bool nvidia_compiler_load(unsigned capability, reason *why)
{
    static const char empty[] = ".version 6.0\n.target sm_50\n.address_size 64\n";
    if (!load_calls(why))
        return false;
    buffer cubin = {0};
    buffer log = {0};
    bool known = false;
    for (int splits = 1; !known && splits >= 0; splits--) {
        can_split = splits;
        known = nvidia_assemble(capability, span_of(empty), "", false, &cubin, &log);
    }
    buffer_free(&cubin);
    buffer_free(&log);
    return known || because(why, "this release of " ASSEMBLER " does not know sm_%u", capability);
}

void nvidia_add_options(unsigned capability, const char *given, buffer *options)
{
    buffer_add_text(options, given ? given : "");
    if (!strstr(buffer_text(options), "-cl-nv-arch"))
        buffer_format(options, " -cl-nv-arch sm_%u ", capability);
    buffer_add_text(options, " -nv-m64");
}

typedef LIST(uintptr_t) property_list;

static void add_properties(unsigned capability, const nvidia_header_list *headers, property_list *list)
{
    const uintptr_t common[] = {WITH_CAPABILITY,  capability,       WITH_LANGUAGE,
                                DEFAULT_LANGUAGE, WITH_DRIVER_FLAG, 1};
    APPEND_ARRAY(*list, common, LENGTH(common));
    if (headers)
        EACH (each, *headers) {
            const uintptr_t header[] = {WITH_HEADER, (uintptr_t)each->text, (uintptr_t)each->name};
            APPEND_ARRAY(*list, header, LENGTH(header));
        }
    PUSH(*list);
}

static void take_buffer(void *handle, bool is_text, buffer *out)
{
    size_t size = 0;
    const char *data = calls.read_buffer(handle, &size);
    if (data)
        buffer_add(out, data, is_text ? strnlen(data, size) : size);
    calls.free_buffer(&handle);
}

/* The outcome of a call of the front end. */
typedef struct {
    int error;
    void *result;
    void *log;
} outcome;

static bool take_outcome(outcome got, bool is_text, buffer *out, buffer *log)
{
    take_buffer(got.result, is_text, out);
    take_buffer(got.log, true, log);
    return !got.error && out->size > 0 && !out->failed;
}

bool nvidia_compile_source(unsigned capability, const char *source, const char *options,
                           const nvidia_header_list *headers, buffer *out, buffer *log)
{
    property_list with = {0};
    outcome got = {.error = 1};
    add_properties(capability, headers, &with);
    if (!with.failed)
        got.error = calls.compile_source(source, options, with.items, &got.result, &got.log);
    LIST_FREE(with);
    return take_outcome(got, false, out, log);
}

bool nvidia_link_bitcode(const span_list *modules, buffer *out, buffer *log)
{
    outcome got = {0};
    got.error = calls.link_bitcode((unsigned)modules->count, modules->items, "", NULL, &got.result, &got.log);
    return take_outcome(got, false, out, log);
}

bool nvidia_compile_bitcode(unsigned capability, span bitcode, const char *options, buffer *out, buffer *log)
{
    property_list with = {0};
    outcome got = {.error = 1};
    add_properties(capability, NULL, &with);
    if (!with.failed)
        got.error =
            calls.compile_bitcode(bitcode.data, bitcode.size, options, with.items, &got.result, &got.log);
    LIST_FREE(with);
    return take_outcome(got, true, out, log);
}

/* Appends the assembler's options, each ended by a NUL. */
static void add_assembler_options(unsigned capability, span given, bool is_linked, buffer *words)
{
    static const char *const translations[][2] = {{"-cl-nv-maxrregcount=", "--maxrregcount="},
                                                  {"-cl-nv-opt-level=", "--opt-level="},
                                                  {"-cl-opt-disable", "--opt-level=0"},
                                                  {"-cl-nv-verbose", "--verbose"}};
    buffer_format(words, "--gpu-name=sm_%u%s%c", capability, capability >= FIRST_SPECIFIC ? "a" : "", 0);
    for (span word; options_next(&given, &word);)
        for (size_t i = 0; i < LENGTH(translations); i++)
            if (span_starts_with(word, translations[i][0]))
                buffer_format(words, "%s%.*s%c", translations[i][1],
                              SPAN_ARGS(span_from(word, strlen(translations[i][0]))), 0);
    buffer_format(words, "--reserve-null-pointer%c", 0);
    if (!is_linked)
        buffer_format(words, "-pic=false%c", 0);
    if (can_split)
        buffer_format(words, "--split-compile=%u%c", thread_count_cores(), 0);
}

static void add_text(void *job, text_size_query *ask_size, text_query *ask, bool is_log, buffer *out)
{
    size_t start = out->size;
    size_t size = 0;
    char *room = ask_size(job, &size) == 0 && size > 0 ? buffer_extend(out, size + 1) : NULL;
    if (!room)
        return;
    bool got = ask(job, room) == 0;
    buffer_truncate(out, start + (!got ? 0 : is_log ? strnlen(room, size) : size));
}

bool nvidia_assemble(unsigned capability, span ptx, const char *options, bool is_linked, buffer *out,
                     buffer *log)
{
    buffer words = {0};
    string_list list = {0};
    void *job = NULL;
    add_assembler_options(capability, span_of(options), is_linked, &words);
    for (span rest = buffer_span(&words), word; span_split(&rest, '\0', &word);)
        APPEND(list, word.data);
    bool done = !words.failed && !list.failed && calls.create(&job, ptx.size, ptx.data) == 0;
    if (done) {
        done = calls.assemble(job, (int)list.count, list.items) == 0;
        add_text(job, calls.errors_size, calls.errors, true, log);
        add_text(job, calls.remarks_size, calls.remarks, true, log);
        if (done)
            add_text(job, calls.cubin_size, calls.cubin, false, out);
        calls.destroy(&job);
    }
    buffer_free(&words);
    LIST_FREE(list);
    return done && out->size > 0 && !out->failed;
}
