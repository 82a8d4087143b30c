/* One child process at a time, which gets the signals that are sent to the tool and does not outlive it. */
#ifndef CLCC_RUN_CHILD_H
#define CLCC_RUN_CHILD_H

#include <sys/types.h>

/* As fork(), but exits when that fails. The parent must call child_wait(). */
pid_t child_start(void);

/* Returns the wait status. */
int child_wait(pid_t child);

/* The exit status that stands for a wait status. For a signal, the tool dies of the same one instead. */
int child_imitate(int status);

#endif
