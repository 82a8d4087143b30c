#include "cache/merge.h"

#include "driver/code.h"

bool entry_merge(held_entry *ours, const entry *theirs)
{
    entry merged = ours->entry;
    span checked[] = {identity_checked_part(merged.identity), identity_checked_part(theirs->identity)};
    if (checked[0].size > 0 && checked[1].size > 0 && !span_equal(checked[0], checked[1]))
        return entry_update(ours, *theirs);
    buffer binary = {0};
    code_kernel_list kernels = {0};
    buffer launch_sizes = {0};
    bool changed = false;
    if (code_list(merged.binary, &kernels, NULL)) {
        changed = code_merge(merged.binary, &theirs->binary, 1, &binary);
        merged.binary = changed ? buffer_span(&binary) : merged.binary;
        buffer_add_span(&launch_sizes, merged.launch_sizes);
        launch_sizes_merge(&launch_sizes, theirs->launch_sizes);
        changed |= !span_equal(buffer_span(&launch_sizes), merged.launch_sizes);
        merged.launch_sizes = buffer_span(&launch_sizes);
    } else if (theirs->state > merged.state) {
        changed = true;
        merged.state = theirs->state;
        merged.note = theirs->note;
        merged.binary = theirs->binary;
        merged.fallback = theirs->fallback;
    }
    /* An entry from a bundle has no log. */
    if (changed && merged.log.size == 0) {
        merged.log = theirs->log;
        merged.names = theirs->names;
    }
    changed = changed && !launch_sizes.failed && entry_update(ours, merged);
    buffer_free(&binary);
    LIST_FREE(kernels);
    buffer_free(&launch_sizes);
    return changed;
}
