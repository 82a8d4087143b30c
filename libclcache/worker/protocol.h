/* What a worker is asked and what it answers. A worker only computes: it never opens a cache.
 *
 * It is started as `clcache-worker DRIVER-LIBRARY DEVICE-DIGEST [background]`, with a socket as its standard
 * input, and ends when that is closed. For a target the digest follows "NAME=", and the library may be empty.
 */
#ifndef WORKER_PROTOCOL_H
#define WORKER_PROTOCOL_H

#include "driver/compiled.h"

#define WORKER_NAME "clcache-worker"
#define WORKER_BACKGROUND "background"

/* Both ends are built together, and anything else is refused. */
#define WORKER_VERSION CLCACHE_VERSION " protocol 1"

typedef enum {
    /* To a worker. Each gets a MESSAGE_RESULT. */
    MESSAGE_CHECK,   /* a recipe: compile it for its log */
    MESSAGE_COMPILE, /* a recipe: compile it, and finish the binary as far as that is done for a whole program
                      */
    MESSAGE_FINISH,  /* options, a binary and no launch size: finish it */
    MESSAGE_KERNEL,  /* options, a binary from code_cut() and a launch size: compile that */
    MESSAGE_CHOOSE,  /* no options, no binary and automatic launch sizes: the result's binary has their local
                      * sizes
                      */
    MESSAGE_NOTHING, /* its result shows that the worker can use the device */

    /* From a worker. */
    MESSAGE_HELLO,  /* the version, then the ids of the supervising and of the compiling process */
    MESSAGE_RESULT, /* put_compiled() */
    MESSAGE_UNFIT,  /* why it cannot work for this device */
    MESSAGE_ENDED   /* the compiling process's wait status, and what it printed; 0 when it was idle */
} message_kind;

/* What came of a message to a worker. */
typedef enum {
    CALL_ANSWERED,
    CALL_NO_WORKER, /* none could start, or use the device */
    CALL_CRASHED,
    CALL_KILLED, /* from outside, which says nothing about the job */
    CALL_TIMED_OUT,
    CALL_CANCELLED
} call_status;

/* How the caller waits for a socket: false gives up. NULL waits for ever. */
typedef struct {
    bool (*until_ready)(void *user, int socket, short events);
    void *user;
} message_waiter;

/* False when the other end is gone, or the waiter gave up. */
bool message_send(int socket, message_kind kind, span body, const message_waiter *waiter);
bool message_receive(int socket, message_kind *kind, buffer *body, const message_waiter *waiter);

/* `with_plain` is as for put_recipe(). Free the recipe after a failure too. */
void put_recipe_job(buffer *out, const recipe *from, bool with_plain);
bool take_recipe_job(span body, recipe *out);

/* The body of the three messages that hold no recipe. */
typedef struct {
    span options;
    span binary;
    span launch_sizes;
} binary_job;

void put_binary_job(buffer *out, binary_job job);
bool take_binary_job(span body, binary_job *out);

#endif
