#include "run/summary.h"

#include "base/file.h"
#include "base/property.h"
#include "cache/journal.h"
#include "cache/watch.h"
#include "cli/command.h"

#include <stdlib.h>

static const char *path_of(const summary *self, span name, buffer *path)
{
    buffer_truncate(path, 0);
    buffer_format(path, "%s/%.*s", buffer_text(&self->folder.path), SPAN_ARGS(name));
    return must(path->data);
}

bool summary_open(summary *self, clcache *cache, bool records, reason *why)
{
    *self = (summary){0};
    /* The folder's path may be put into colon-separated lists, so it must have no colon. */
    scratch_needs needs = {store_writable(cache->local, NULL) ? store_path(cache->local) : NULL, ":",
                           .room = 16 << 20, .executable = true};
    if (!scratch_make(&self->folder, needs, why))
        return false;
    buffer path = {0};
    file_create(path_of(self, span_of(JOURNAL_EVENTS), &path), span_of(""), 0600);
    if (records)
        file_create(path_of(self, span_of(JOURNAL_RECORDS), &path), span_of(""), 0600);
    buffer_free(&path);
    setenv(JOURNAL_VARIABLE, buffer_text(&self->folder.path), 1);
    return true;
}

/* Reads a file of the journal, which is named by the digest of its content. Leaves `content` empty when the
 * file is missing or damaged. */
static void load_file(const summary *self, span name, buffer *content)
{
    buffer path = {0};
    if (file_read(path_of(self, name, &path), SIZE_MAX, content) ||
        !span_is(name, digest_to_hex(digest_of(buffer_span(content))).text))
        buffer_free(content);
    buffer_free(&path);
}

static span read_events(summary *self)
{
    buffer path = {0};
    buffer_truncate(&self->events, 0);
    file_read(path_of(self, span_of(JOURNAL_EVENTS), &path), SIZE_MAX, &self->events);
    buffer_free(&path);
    span events = buffer_span(&self->events);
    /* A process that was killed, or is still running, may have left half a line. */
    while (events.size > 0 && events.data[events.size - 1] != '\n')
        events.size--;
    return events;
}

static void resume_watches(summary *self)
{
    for (span rest = read_events(self), event, value; property_next(&rest, &event, &value);) {
        buffer noted = {0};
        if (span_is(event, EVENT_WATCH))
            load_file(self, value, &noted);
        if (noted.size > 0)
            watch_resume(buffer_span(&noted));
        buffer_free(&noted);
    }
}

/* `positions` maps an entry's key, and the name of a recipe's file, to the index of a program. */
static void read_program_event(summary *self, table *positions, span event, span value)
{
    span key = span_of("");
    span_split(&value, ' ', &key);
    size_t position = self->programs.count;
    if (span_is(event, EVENT_BUILT)) {
        if (!table_get(positions, value, &position))
            load_file(self, value, &((recorded_program *)must(PUSH(self->programs)))->recipe);
        table_set(positions, value, position);
        table_set(positions, key, position);
    } else if (table_get(positions, key, &position)) {
        buffer_format(&self->programs.items[position].launch_sizes, "%.*s\n", SPAN_ARGS(value));
    }
}

/* Returns 1 the first time that an event is seen, and then 0, since several processes may log the same launch
 * size. */
static size_t count_once(table *seen, span event, span value)
{
    span line = {event.data, (size_t)(value.data + value.size - event.data)};
    bool is_new = !table_get(seen, line, NULL);
    table_set(seen, line, 0);
    return is_new;
}

void summary_read(summary *self)
{
    resume_watches(self);
    table seen = {0};
    for (span rest = read_events(self), event, value; property_next(&rest, &event, &value);) {
        self->was_loaded |= span_is(event, EVENT_LOADED);
        self->saw_binaries |= span_is(event, EVENT_BINARY);
        self->reloaded += span_is(event, EVENT_RELOADED);
        self->misses += span_is(event, EVENT_MISS);
        self->compiled += span_is(event, EVENT_COMPILED) && count_once(&seen, event, value);
        self->wanted += span_is(event, EVENT_WANTED) && count_once(&seen, event, value);
        self->specialized += span_is(event, EVENT_SPECIALIZED) && count_once(&seen, event, value);
        if (span_is(event, EVENT_HIT)) {
            self->hits++;
            self->saved_nanoseconds += strtoull(value.data, NULL, 10);
        }
        if (span_is(event, EVENT_BYPASS) && self->bypasses++ == 0)
            self->first_bypass = value;
        if (span_is(event, EVENT_UNSTORED) && self->first_unstored.size == 0)
            self->first_unstored = value;
        if (span_is(event, EVENT_BUILT) || span_is(event, EVENT_LAUNCH))
            read_program_event(self, &seen, event, value);
    }
    EACH (each, self->programs)
        launch_sizes_merge(&each->launch_sizes, span_of("")); /* This drops the repeats. */
    table_free(&seen);
}

void summary_close(summary *self)
{
    scratch_release(&self->folder);
    EACH (each, self->programs) {
        buffer_free(&each->recipe);
        buffer_free(&each->launch_sizes);
    }
    LIST_FREE(self->programs);
    buffer_free(&self->events);
}
