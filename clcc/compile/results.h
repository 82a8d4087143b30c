/* Shows what became of each program on each device: status lines, messages and a count, or JSON. */
#ifndef CLCC_COMPILE_RESULTS_H
#define CLCC_COMPILE_RESULTS_H

#include "base/list.h"
#include "cli/messages.h"
#include "compile/builder.h"

typedef struct {
    bool json;
    bool quiet;    /* print status lines only for failures, and no count */
    bool verbose;  /* print the drivers' logs unchanged */
    bool checking; /* for `clcc check`, which says "ok" in place of "built" */
    messages messages;

    size_t counts[RESULT_FAILED + 1];
    LIST(struct row) rows;
} results;

// clang-format off
#define RESULTS_OPTIONS(self)                                                                    \
    {"json", 0, NULL, "print the results and their diagnostics as JSON", .flag = &(self)->json}, \
    {"quiet", 'q', NULL, "show only diagnostics and failures", .flag = &(self)->quiet},          \
    {"verbose", 'v', NULL, "show each driver's build log unchanged", .flag = &(self)->verbose},  \
    {"all-messages", 0, NULL, "show every diagnostic; by default, a long list is shortened",     \
     .flag = &(self)->messages.show_all}
// clang-format on

/* Call before the first result. */
void results_begin(results *self, const plan *work);
void results_add(results *self, const result *each);

/* Turns a result into a failure if its entry was evicted later in the build. Returns an exit status. */
int results_check_kept(results *self, const clcache *cache);

/* Prints the JSON or the final count, and frees the results. */
void results_finish(results *self, const plan *work);

#endif
