/* Shows what became of each program on each device: status lines, messages and a count, or JSON. */
#ifndef CLCC_COMPILE_RESULTS_H
#define CLCC_COMPILE_RESULTS_H

#include "base/list.h"
#include "cli/messages.h"
#include "compile/builder.h"

typedef struct {
    bool json;
    bool quiet;   /* no status line but for a failure, and no count */
    bool verbose; /* the drivers' logs as they are */
    bool checking;
    messages messages;

    size_t counts[RESULT_FAILED + 1];
    LIST(struct row) rows;
} results;

// clang-format off
#define RESULTS_OPTIONS(self)                                                                    \
    {"json", 0, NULL, "print the results and their diagnostics as JSON", .flag = &(self)->json}, \
    {"quiet", 'q', NULL, "show only diagnostics and failures", .flag = &(self)->quiet},          \
    {"verbose", 'v', NULL, "show each driver's log as it is", .flag = &(self)->verbose},         \
    {"all-messages", 0, NULL, "show every error and warning, however many files have them",      \
     .flag = &(self)->messages.show_all}
// clang-format on

/* Call before the first result. */
void results_begin(results *self, const plan *work);
void results_add(results *self, const result *each);

/* Turns each result whose entry has been evicted since into a failure. Returns an exit status, having said
 * what is wrong. */
int results_check_kept(results *self, const clcache *cache);

/* Prints the JSON or the count, and frees. */
void results_finish(results *self, const plan *work);

#endif
