/* Makes the entries that a journal lacks, as `clcc build` would. */
#ifndef CLCC_RUN_FINISHER_H
#define CLCC_RUN_FINISHER_H

#include "compile/builder.h"
#include "run/summary.h"

/* Of `settings`, the jobs and the timeout count. Returns the signal that cut the work short, or 0. Problems
 * are printed; they are not the application's, so they change no exit status. */
int finisher_run(journal *from, builder settings, bool quiet);

#endif
