#include "compile/kernel_review.h"

#include "driver/code.h"

void kernel_review_add(kernel_review *self, const entry *built)
{
    self->lacks_some_programs |= !built;
    if (!built)
        return;
    for (span rest = built->kernels, name; entry_next_kernel(&rest, &name);)
        table_set(&self->names, name, 0);
    code_kernel_list kernels = {0};
    code_list(built->binary, &kernels, NULL);
    EACH (kernel, kernels)
        if (kernel->has_size_independent_code && kernel->num_launch_sizes == 0 &&
            !table_get(&self->unspecialized, kernel->name, NULL)) {
            table_set(&self->unspecialized, kernel->name, 0);
            name_list_add(&self->unspecialized_names, kernel->name);
        }
    LIST_FREE(kernels);
}

static int check_name(kernel_review *self, span name, const char *setting)
{
    if (span_is(name, "*") || table_get(&self->names, name, NULL))
        return EXIT_DONE;
    table_set(&self->names, name, 0);
    return complain(EXIT_USAGE, "%s names the kernel \"%.*s\", which none of these programs has", setting,
                    SPAN_ARGS(name));
}

/* A setting may apply to many files, and the kernel that it names need only be in one of them. The launch
 * sizes of a recorded program are not settings, and are not checked. */
static int check_names(kernel_review *self, const plan *work)
{
    bool failed = false;
    EACH (program, work->programs) {
        span rest = program->resolved.size > 0 ? span_of("") : buffer_span(&program->launch_sizes);
        for (launch_size each; launch_sizes_next(&rest, &each);)
            failed |= check_name(self, each.kernel, "a local size") != EXIT_DONE;
        EACH (name, program->skipped_kernels)
            failed |= check_name(self, span_of(*name), "skip_kernels") != EXIT_DONE;
    }
    return failed ? EXIT_USAGE : EXIT_DONE;
}

int kernel_review_finish(kernel_review *self, const plan *work, bool quiet)
{
    int status = self->lacks_some_programs ? EXIT_DONE : check_names(self, work);
    if (!quiet && self->unspecialized_names.count > 0)
        print_notice("%s will run size-independent code, which suits any local size but is slower; "
                     "--local-size, or running the application under \"clcc run\", adds faster code",
                     name_list_finish(&self->unspecialized_names));
    table_free(&self->names);
    table_free(&self->unspecialized);
    buffer_free(&self->unspecialized_names.text);
    return status;
}
