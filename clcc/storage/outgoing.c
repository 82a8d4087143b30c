#include "storage/outgoing.h"

#include "cache/named.h"
#include "cli/command.h"
#include "driver/identity.h"
#include "driver/pocl/source_path.h"

static span masked_copy(span binary, buffer *copy)
{
    pocl_mask_source_paths(must(buffer_add(copy, binary.data, binary.size)), binary.size);
    return buffer_span(copy);
}

void outgoing_add(buffer *out, span value)
{
    named_program stored;
    buffer identity = {0};
    buffer binary = {0};
    buffer fallback = {0};
    buffer rewritten = {0};
    if (program_read(value, &stored)) {
        identity_scrub(stored.entry.identity, &identity);
        stored.entry.identity = buffer_span(&identity);
        stored.entry.log = stored.entry.names = stored.entry.note = span_of("");
        stored.entry.binary = masked_copy(stored.entry.binary, &binary);
        stored.entry.fallback = masked_copy(stored.entry.fallback, &fallback);
        program_write(&stored, &rewritten);
        value = buffer_span(&rewritten);
    }
    must(identity.failed || rewritten.failed ? NULL : buffer_add(out, value.data, value.size));
    buffer_free(&identity);
    buffer_free(&binary);
    buffer_free(&fallback);
    buffer_free(&rewritten);
}
