/* The main loop of a worker's compiler process. */
#ifndef WORKER_PROGRAM_JOBS_H
#define WORKER_PROGRAM_JOBS_H

/* Loads the driver, and does the jobs that arrive on the socket until none has come for some seconds. The
 * driver keeps its cache in `folder`, so that nothing from a shared one ends up in an entry. */
void jobs_serve(int socket, const char *library, const char *device_digest, const char *folder);

#endif
