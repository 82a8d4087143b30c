#include "driver/pocl/bitcode.h"

#include "driver/library.h"

/* These are the functions as llvm-c/Core.h, BitReader.h and BitWriter.h declare them, with each of LLVM's
 * reference types as a plain pointer. */
#define FUNCTIONS(F)                                                                     \
    F(void *, ContextCreate, void)                                                       \
    F(void, ContextDispose, void *)                                                      \
    F(void *, CreateMemoryBufferWithMemoryRangeCopy, const char *, size_t, const char *) \
    F(void, DisposeMemoryBuffer, void *)                                                 \
    F(const char *, GetBufferStart, void *)                                              \
    F(size_t, GetBufferSize, void *)                                                     \
    F(int, ParseBitcodeInContext2, void *, void *, void **)                              \
    F(void *, WriteBitcodeToMemoryBuffer, void *)                                        \
    F(void *, GetFirstFunction, void *)                                                  \
    F(void *, GetNextFunction, void *)                                                   \
    F(void *, GetFirstUse, void *)                                                       \
    F(int, IsDeclaration, void *)                                                        \
    F(const char *, GetValueName2, void *, size_t *)                                     \
    F(void, DeleteFunction, void *)

typedef struct {
#define FIELD(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    FUNCTIONS(FIELD)
} llvm;

static bool find_llvm(const device_info *device, llvm *out)
{
    bool found = true;
#define LOOK_UP(result, name, ...) \
    found &= (*(void **)&out->name = driver_library_symbol(device, "LLVM" #name)) != NULL;
    FUNCTIONS(LOOK_UP)
    return found;
}

static size_t delete_unused(const llvm *api, void *module, bool (*keep)(const void *user, span name),
                            const void *user)
{
    size_t deleted = 0;
    for (void *function = api->GetFirstFunction(module), *next; function; function = next) {
        next = api->GetNextFunction(function);
        span name;
        name.data = api->GetValueName2(function, &name.size);
        if (!api->IsDeclaration(function) && !api->GetFirstUse(function) && !keep(user, name)) {
            api->DeleteFunction(function);
            deleted++;
        }
    }
    return deleted;
}

bool bitcode_prune(const device_info *device, span module, bool (*keep)(const void *user, span name),
                   const void *user, buffer *out)
{
    llvm api;
    if (!find_llvm(device, &api))
        return false;
    void *context = api.ContextCreate();
    void *input = api.CreateMemoryBufferWithMemoryRangeCopy(module.data, module.size, "");
    void *parsed = NULL;
    bool changed = false;
    /* Deleting a function may leave its callees unused, so this repeats until nothing changes. */
    if (api.ParseBitcodeInContext2(context, input, &parsed) == 0)
        while (delete_unused(&api, parsed, keep, user) > 0)
            changed = true;
    if (changed) {
        void *output = api.WriteBitcodeToMemoryBuffer(parsed);
        buffer_add(out, api.GetBufferStart(output), api.GetBufferSize(output));
        api.DisposeMemoryBuffer(output);
    }
    api.DisposeMemoryBuffer(input);
    api.ContextDispose(context);
    return changed && !out->failed;
}
