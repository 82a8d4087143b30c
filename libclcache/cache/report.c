/* The public report of a build. */
#include "cache/build.h"

#include <stdlib.h>

typedef struct {
    clcache_result result;
    digest_hex key;
    reason why;
    buffer log;
} report_row;

struct clcache_report {
    reason message;
    size_t count;
    report_row rows[];
};

clcache_report *report_create(build *from, const char *message)
{
    clcache_report *self = calloc(1, sizeof *self + from->lookups.count * sizeof(report_row));
    if (!self)
        return NULL;
    reason_set(&self->message, "%s", message);
    EACH (each, from->lookups) {
        report_row *row = &self->rows[self->count++];
        if (each->outcome != CLCACHE_BYPASS)
            row->key = digest_to_hex(each->key);
        row->why = each->why;
        row->log = each->log;
        each->log = (buffer){0};
        row->result = (clcache_result){each->device_info.id, each->outcome, row->key.text, row->why.text,
                                       buffer_text(&row->log)};
    }
    return self;
}

const clcache_result *clcache_report_result(const clcache_report *report, size_t index)
{
    return report && index < report->count ? &report->rows[index].result : NULL;
}

const char *clcache_report_message(const clcache_report *report)
{
    return report ? report->message.text : "";
}

void clcache_report_free(clcache_report *report)
{
    for (size_t i = 0; report && i < report->count; i++)
        buffer_free(&report->rows[i].log);
    free(report);
}
