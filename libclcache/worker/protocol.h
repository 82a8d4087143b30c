/* The messages between a caller and a worker. A worker only computes, and never opens a cache.
 *
 * It is started as `clcache-worker DRIVER-LIBRARY DEVICE-DIGEST [background]`, with a socket as its standard
 * input, and ends when that socket is closed. For a target, the second argument is TARGET=DIGEST, and the
 * first may be empty. */
#ifndef WORKER_PROTOCOL_H
#define WORKER_PROTOCOL_H

#include "driver/compiled.h"

#define WORKER_NAME "clcache-worker"
#define WORKER_BACKGROUND "background"

/* The caller and the worker are built together, so a worker of any other version is refused. */
#define WORKER_VERSION CLCACHE_VERSION " protocol 1"

typedef enum {
    /* These go to a worker, which answers each with a MESSAGE_RESULT. */
    MESSAGE_CHECK,              /* compile a recipe, only for its log */
    MESSAGE_COMPILE,            /* compile a recipe and complete its binary, but compile no single kernels */
    MESSAGE_COMPLETE,           /* complete a stored binary */
    MESSAGE_KERNEL,             /* compile one launch size, given a binary from code_cut() */
    MESSAGE_CHOOSE_LOCAL_SIZES, /* turn automatic launch sizes into local ones, sent back as the binary */
    MESSAGE_PROBE,              /* do nothing; an answer shows that the worker can use the device */

    /* These come from a worker. */
    MESSAGE_HELLO,  /* the version, then the process ids of the supervisor and the compiler */
    MESSAGE_RESULT, /* what put_compiled() writes */
    MESSAGE_UNFIT,  /* why it cannot work for this device */
    MESSAGE_ENDED   /* the compiler's wait status (0 if it ended idle), then what it printed */
} message_kind;

/* What came of a message to a worker. */
typedef enum {
    CALL_ANSWERED,
    CALL_NO_WORKER, /* no worker could start, or use the device */
    CALL_CRASHED,
    CALL_KILLED, /* killed from outside, which says nothing about the job */
    CALL_TIMED_OUT,
    CALL_CANCELLED
} call_status;

/* How a caller waits for its socket. The function returns false to give up. Without a waiter, the calls below
 * block for as long as it takes. */
typedef struct {
    bool (*until_ready)(void *user, int socket, short events);
    void *user;
} message_waiter;

/* These return false if the other end is gone, or if the waiter gave up. */
bool message_send(int socket, message_kind kind, span body, const message_waiter *waiter);
bool message_receive(int socket, message_kind *kind, buffer *body, const message_waiter *waiter);

/* Write and read the body of MESSAGE_CHECK and MESSAGE_COMPILE. The last argument of the first is passed on
 * to put_recipe(). Free `out` after a failure too. */
void put_recipe_job(buffer *out, const recipe *from, bool with_uncached);
bool take_recipe_job(span body, recipe *out);

/* The body of MESSAGE_COMPLETE, MESSAGE_KERNEL and MESSAGE_CHOOSE_LOCAL_SIZES. A part that a message does not
 * need is empty. */
typedef struct {
    span options;
    span binary;
    span launch_sizes;
} binary_job;

void put_binary_job(buffer *out, binary_job job);
bool take_binary_job(span body, binary_job *out);

#endif
