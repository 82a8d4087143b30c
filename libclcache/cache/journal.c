#include "cache/journal.h"

#include "base/file.h"
#include "base/property.h"
#include "base/scratch.h"
#include "cache/shared_lock.h"
#include "driver/code.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static buffer folder;
static buffer events;
static bool records;

static void open_journal(void)
{
    buffer_add_text(&folder, secure_getenv(JOURNAL_VARIABLE));
    if (folder.size == 0)
        return;
    /* Keep the folder from being removed: a daemon outlives `clcc run`, and its driver may have its cache
     * there. */
    scratch_hold(buffer_text(&folder));
    buffer_format(&events, "%s/" JOURNAL_RECORDS, buffer_text(&folder));
    records = access(buffer_text(&events), F_OK) == 0;
    buffer_truncate(&events, 0);
    buffer_format(&events, "%s/" JOURNAL_EVENTS, buffer_text(&folder));
}

bool journal_is_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_journal);
    return events.size > 0;
}

void journal_note(const char *event, span value)
{
    if (!journal_is_open())
        return;
    buffer line = {0};
    property_add(&line, event, value);
    if (!line.failed)
        file_append(buffer_text(&events), buffer_span(&line));
    buffer_free(&line);
}

void journal_note_launch_size(const char *event, digest key, launch_size each)
{
    buffer text = {0};
    buffer_format(&text, "%s ", digest_to_hex(key).text);
    launch_sizes_add(&text, each);
    if (!text.failed)
        journal_note(event, (span){text.data, text.size - 1});
    buffer_free(&text);
}

void journal_note_file(const char *event, const char *prefix, const buffer *content)
{
    if (!journal_is_open())
        return;
    digest_hex name = digest_to_hex(digest_of(buffer_span(content)));
    buffer text = {0};
    buffer_format(&text, "%s/%s", buffer_text(&folder), name.text);
    /* The event is noted even if its file cannot be written, so that `clcc run` notices that a recording
     * lacks a program. */
    if (!content->failed && !text.failed && access(text.data, F_OK) != 0)
        file_replace(text.data, buffer_span(content), 0600);
    buffer_truncate(&text, 0);
    buffer_format(&text, "%s%s", prefix, name.text);
    journal_note(event, buffer_span(&text));
    buffer_free(&text);
}

void journal_note_built(digest key, const recipe *from)
{
    if (!journal_is_open() || !records)
        return;
    char prefix[sizeof(digest_hex) + 1];
    snprintf(prefix, sizeof prefix, "%s ", digest_to_hex(key).text);
    buffer content = {0};
    put_recipe(&content, from, false);
    journal_note_file(EVENT_BUILT, prefix, &content);
    buffer_free(&content);
}

bool journal_note_launch(digest key, launch_size launched)
{
    static table noted; /* each launch, and for each kernel the number of its launches */
    buffer text = {0};
    put_digest(&text, key);
    span kernel = {NULL, text.size + launched.kernel.size};
    launch_sizes_add(&text, launched);
    kernel.data = text.data;
    size_t count = 0;
    shared_lock();
    /* The count is limited because some applications never launch the same global size twice. */
    bool is_new = !text.failed && !table_get(&noted, buffer_span(&text), NULL) &&
                  (!table_get(&noted, kernel, &count) || count < CODE_MAX_LAUNCH_SIZES);
    if (is_new) {
        table_set(&noted, buffer_span(&text), 0);
        table_set(&noted, kernel, count + 1);
    }
    shared_unlock();
    if (is_new && records)
        journal_note_launch_size(EVENT_LAUNCH, key, launched);
    buffer_free(&text);
    return is_new;
}
