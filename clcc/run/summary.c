#include "run/summary.h"

#include "base/fact.h"
#include "base/file.h"
#include "cli/command.h"
#include "layer/journal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define FOLDER_PREFIX "run-"

static const char *path_of(const journal *self, span name, buffer *path)
{
    buffer_format(path, "%s/%.*s", buffer_text(&self->folder), SPAN_ARGS(name));
    return must(path->data);
}

/* A journal names drivers to load, so only one that nobody else could have written is taken. */
static bool take_lock(journal *self)
{
    struct stat status;
    self->lock = open(buffer_text(&self->folder), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return self->lock >= 0 && fstat(self->lock, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && flock(self->lock, LOCK_EX | LOCK_NB) == 0;
}

bool journal_create(journal *self, clcache *cache, reason *why)
{
    *self = (journal){.lock = -1};
    /* The folder may go into lists of paths. */
    if (store_writable(cache->local, NULL) && !span_contains(span_of(store_path(cache->local)), ":")) {
        buffer_format(&self->folder, "%s/" FOLDER_PREFIX "XXXXXX", store_path(cache->local));
        if (!mkdtemp(must(self->folder.data)))
            buffer_truncate(&self->folder, 0);
    }
    self->is_in_cache = self->folder.size > 0;
    if (self->folder.size == 0 && !folder_make_private(&self->folder, why))
        return false;
    /* The events come after the lock, and no other run looks at a folder without them. */
    take_lock(self);
    buffer path = {0};
    file_create(path_of(self, span_of(JOURNAL_EVENTS), &path), span_of(""), 0600);
    buffer_free(&path);
    return true;
}

static void try_adopting(void *user, const char *folder, const char *name)
{
    journal *self = user;
    if (self->folder.size > 0 || !span_starts_with(span_of(name), FOLDER_PREFIX))
        return;
    buffer path = {0};
    buffer_add_text(&self->folder, folder);
    if (access(path_of(self, span_of(JOURNAL_EVENTS), &path), W_OK) != 0 || !take_lock(self))
        journal_close(self, false);
    buffer_free(&path);
}

bool journal_adopt(journal *self, store *local)
{
    *self = (journal){.lock = -1};
    if (store_writable(local, NULL))
        folder_each(store_path(local), try_adopting, self);
    return self->folder.size > 0;
}

static void remove_if_abandoned(void *user, const char *folder, const char *name)
{
    (void)user;
    journal left = {.lock = -1};
    try_adopting(&left, folder, name);
    journal_close(&left, true);
}

void journal_remove_abandoned(store *local)
{
    folder_each(store_path(local), remove_if_abandoned, NULL);
}

/* `seen` has each program's name, and each lack's whole event. */
static void read_program_event(journal *self, table *seen, span event, span value)
{
    span rest = value;
    span name = span_of("");
    size_t index = COUNT(journalled, self->programs);
    span_split(&rest, ' ', &name);
    if (!table_get(seen, name, &index)) {
        table_set(seen, name, index);
        ((journalled *)must(PUSH(journalled, self->programs)))->name = name;
    }
    if (span_is(event, EVENT_LAUNCH))
        shapes_merge(&ITEMS(journalled, self->programs)[index].shapes, rest);
    lack added = {.program = index};
    if (span_is(event, EVENT_LACKS) && !table_get(seen, value, NULL) &&
        span_split(&rest, ' ', &added.device)) {
        added.environment = rest;
        table_set(seen, value, 0);
        must(buffer_add(&self->lacks, &added, sizeof added));
    }
}

void journal_read(journal *self)
{
    buffer path = {0};
    table seen = {0};
    file_read(path_of(self, span_of(JOURNAL_EVENTS), &path), SIZE_MAX, &self->events);
    span rest = buffer_span(&self->events);
    /* A process that was killed, or is still running, may have left half a line. */
    while (rest.size > 0 && rest.data[rest.size - 1] != '\n')
        rest.size--;
    for (span event, value; fact_next(&rest, &event, &value);) {
        self->was_loaded |= span_is(event, EVENT_LOADED);
        self->saw_binaries |= span_is(event, EVENT_BINARY);
        self->saw_library |= span_is(event, EVENT_LIBRARY);
        self->misses += span_is(event, EVENT_MISS);
        if (span_is(event, EVENT_HIT)) {
            self->hits++;
            self->saved_nanoseconds += strtoull(value.data, NULL, 10);
        }
        if (span_is(event, EVENT_BYPASS) && self->bypasses++ == 0)
            self->first_bypass = value;
        if (span_is(event, EVENT_BUILT) || span_is(event, EVENT_LAUNCH) || span_is(event, EVENT_LACKS))
            read_program_event(self, &seen, event, value);
    }
    table_free(&seen);
    buffer_free(&path);
}

bool journal_load(const journal *self, span name, buffer *content)
{
    buffer path = {0};
    bool sound = !file_read(path_of(self, name, &path), SIZE_MAX, content) &&
                 span_is(name, digest_to_hex(digest_of(buffer_span(content))).text);
    buffer_free(&path);
    if (!sound)
        buffer_free(content);
    return sound;
}

span journal_recipe(const journal *self, journalled *program)
{
    if (program->recipe.size == 0)
        journal_load(self, program->name, &program->recipe);
    return buffer_span(&program->recipe);
}

void journal_close(journal *self, bool remove)
{
    if (remove && self->folder.size > 0)
        folder_remove(buffer_text(&self->folder));
    if (self->lock >= 0)
        close(self->lock);
    EACH (journalled, each, self->programs) {
        buffer_free(&each->recipe);
        buffer_free(&each->shapes);
    }
    buffer_free(&self->programs);
    buffer_free(&self->lacks);
    buffer_free(&self->events);
    buffer_free(&self->folder);
    *self = (journal){.lock = -1};
}
