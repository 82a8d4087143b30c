#include "plan/recording.h"

#include "base/file.h"
#include "cli/extension.h"
#include "recipe/options.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MAGIC \
    "\x89"    \
    "CLREC\r\n"
#define MAX_SIZE ((size_t)1 << 30)
enum { VERSION = 1, HEAD_SIZE = sizeof MAGIC - 1 + 8 };

bool recording_write(const char *path, const recorded_list *programs, reason *why)
{
    buffer out = {0};
    buffer_add_text(&out, MAGIC);
    put_u32(&out, VERSION);
    put_u32(&out, (uint32_t)programs->count);
    EACH (each, *programs) {
        put_span(&out, each->recipe);
        put_span(&out, each->launch_sizes);
    }
    put_digest(&out, digest_of(buffer_span(&out)));
    int error = out.failed            ? ENOMEM
                : out.size > MAX_SIZE ? EFBIG
                                      : file_replace(path, buffer_span(&out), 0666);
    buffer_free(&out);
    return !error || because(why, "cannot write %s: %s", path, file_strerror(error));
}

/* Whether options are only those that we know to be harmless. A recording may come from elsewhere, and its
 * options are the one place where it could give a driver a path to write to. */
static bool names_no_file(const buffer *text)
{
    build_options options = {0};
    options_add(&options, buffer_span(text));
    bool harmless = options.unknown.size == 0 && options.folders.size == 0 &&
                    span_equal(buffer_span(&options.kept), span_of(buffer_text(text)));
    options_free(&options);
    return harmless;
}

static const char *problem_of(recorded *program)
{
    recipe from;
    reader in = {program->recipe, false};
    bool sound = take_recipe(&in, &from) && reader_finished(&in) && from.certainty == RECIPE_KEYED;
    bool harmless = names_no_file(&from.link_options);
    program->is_object = from.kind == RECIPE_COMPILE;
    EACH (unit, from.units) {
        sound &= unit->uncached_source.size == 0 && unit->uncached_options.size == 0;
        harmless &= names_no_file(&unit->options);
        program->has_spirv |= unit->is_spirv;
    }
    recipe_free(&from);
    return !sound ? "is malformed" : !harmless ? "has an option that could name a file" : NULL;
}

static bool read_programs(const char *path, reader in, recorded_list *programs, reason *why)
{
    uint32_t count = take_u32(&in);
    for (uint32_t i = 0; i < count; i++) {
        recorded program = {.recipe = take_span(&in)};
        program.launch_sizes = take_span(&in);
        const char *problem = in.overrun ? "is cut short" : problem_of(&program);
        if (problem)
            return because(why, "%s is damaged: its program %u %s; record it again", path, i + 1, problem);
        if (!APPEND(*programs, program))
            return because(why, "out of memory while reading %s", path);
    }
    return (count > 0 && reader_finished(&in)) ||
           because(why, "%s is damaged: it does not hold the %u programs that it announces; record it again",
                   path, count);
}

bool recording_starts(span head)
{
    return span_starts_with(head, MAGIC);
}

bool is_recording(const char *path)
{
    char head[sizeof MAGIC - 1];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    bool has_head = descriptor >= 0 && pread(descriptor, head, sizeof head, 0) == sizeof head;
    if (descriptor >= 0)
        close(descriptor);
    return path_has_extension(path, RECORDING_EXTENSION) ||
           (has_head && recording_starts((span){head, sizeof head}));
}

bool recording_read(const char *path, buffer *content, recorded_list *programs, reason *why)
{
    int error = file_read(path, MAX_SIZE, content);
    if (error == EFBIG)
        return because(why, "%s is past the limit of %zu MiB for a recording", path, MAX_SIZE >> 20);
    if (error)
        return because(why, "cannot read %s: %s", path, file_strerror(error));
    reader in = {buffer_span(content), false};
    if (!recording_starts(take_bytes(&in, sizeof MAGIC - 1)))
        return because(why, "%s is not a recording; \"clcc run --record\" makes one", path);
    uint32_t version = take_u32(&in);
    if (version > VERSION)
        return because(why, "%s is a recording of format %u, and this clcc reads format %d; use a newer clcc",
                       path, version, VERSION);

    bool is_long_enough = content->size >= HEAD_SIZE + sizeof(digest);
    span body = {content->data, is_long_enough ? content->size - sizeof(digest) : 0};
    reader end = {span_from(buffer_span(content), body.size), false};
    if (!is_long_enough || !digest_equal(take_digest(&end), digest_of(body)))
        return because(why, "%s is damaged or cut short: its checksum is wrong; copy or record it again",
                       path);
    in.rest.size -= sizeof(digest);
    return read_programs(path, in, programs, why);
}
