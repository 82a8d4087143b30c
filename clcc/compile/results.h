/* Shows what became of each program on each device: status lines and diagnostics, or JSON. */
#ifndef CLCC_COMPILE_RESULTS_H
#define CLCC_COMPILE_RESULTS_H

#include "base/table.h"
#include "compile/builder.h"

typedef struct {
    bool json;
    bool quiet;   /* no status line but for a failure, and no summary */
    bool verbose; /* the drivers' logs as they are */
    bool checking;
    const clcache_input *unsaved; /* a source to quote from memory, not from its file */

    size_t counts[RESULT_FAILED + 1];
    table shown;
    buffer rows;
    buffer quoted_name;
    buffer quoted_text;
} results;

#define RESULTS_OPTIONS(self)                                                                    \
    {"json", 0, NULL, "print the results and their diagnostics as JSON", .flag = &(self)->json}, \
        {"quiet", 'q', NULL, "show only diagnostics and failures", .flag = &(self)->quiet},      \
    {                                                                                            \
        "verbose", 'v', NULL, "show each driver's log as it is", .flag = &(self)->verbose        \
    }

void results_add(results *self, const result *each);

/* Prints the JSON or the summary, and frees. */
void results_finish(results *self);

#endif
