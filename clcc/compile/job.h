/* What a worker is asked and what it answers, and how both travel. */
#ifndef CLCC_COMPILE_JOB_H
#define CLCC_COMPILE_JOB_H

#include "recipe/recipe.h"

typedef enum { RESULT_BUILT, RESULT_CACHED, RESULT_FAILED } result_status;

typedef enum {
    JOB_STORE, /* unless a finished entry has appeared */
    JOB_FORCE,
    JOB_ONLY_CHECK
} job_kind;

typedef struct {
    job_kind kind;
    bool wants_binary;
    digest device; /* of its identity */
    span shapes;
} job;

typedef struct {
    result_status status;
    bool stored;
    bool cache_failed;
    span log; /* with real names */
    span note;
    span binary;
} answer;

void put_job(buffer *out, const job *asked, const recipe *from);
bool take_job(span message, job *out, recipe *from);
void put_answer(buffer *out, const answer *given);
bool take_answer(span message, answer *out);

/* One message over a socket. False when the other end is gone. */
bool message_send(int socket, span message);
bool message_receive(int socket, buffer *message);

#endif
