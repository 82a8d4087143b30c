/* Runs one child process at a time. Signals that are sent to the tool are passed on to the child, and the
 * child does not outlive the tool. */
#ifndef CLCC_RUN_CHILD_H
#define CLCC_RUN_CHILD_H

#include <sys/types.h>

/* As fork(), but exits when that fails. The parent must call child_wait(). */
pid_t child_start(void);

/* Returns the wait status. */
int child_wait(pid_t child);

/* Returns the child's exit status, given its wait status. If a signal killed the child, this kills the tool
 * with the same signal. */
int child_imitate(int status);

#endif
