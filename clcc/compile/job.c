#include "compile/job.h"

#include <errno.h>
#include <sys/socket.h>

void put_job(buffer *out, const job *asked, const recipe *from)
{
    put_u32(out, asked->kind);
    put_u32(out, asked->wants_binary);
    put_digest(out, asked->device);
    put_span(out, asked->shapes);
    put_recipe(out, from, true);
}

bool take_job(span message, job *out, recipe *from)
{
    reader in = {message, false};
    out->kind = take_u32(&in);
    out->wants_binary = take_u32(&in);
    out->device = take_digest(&in);
    out->shapes = take_span(&in);
    return take_recipe(&in, from) && reader_finished(&in);
}

void put_answer(buffer *out, const answer *given)
{
    put_u32(out, given->status);
    put_u32(out, given->stored);
    put_u32(out, given->cache_failed);
    put_span(out, given->log);
    put_span(out, given->note);
    put_span(out, given->binary);
}

bool take_answer(span message, answer *out)
{
    reader in = {message, false};
    out->status = take_u32(&in);
    out->stored = take_u32(&in);
    out->cache_failed = take_u32(&in);
    out->log = take_span(&in);
    out->note = take_span(&in);
    out->binary = take_span(&in);
    return reader_finished(&in) && out->status <= RESULT_FAILED;
}

static bool transfer(int socket, char *data, size_t size, bool sending)
{
    while (size > 0) {
        ssize_t count = sending ? send(socket, data, size, MSG_NOSIGNAL) : recv(socket, data, size, 0);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return false;
        data += count;
        size -= (size_t)count;
    }
    return true;
}

bool message_send(int socket, span message)
{
    return transfer(socket, (char *)&message.size, sizeof message.size, true) &&
           transfer(socket, (char *)message.data, message.size, true);
}

bool message_receive(int socket, buffer *message)
{
    size_t size = 0;
    buffer_truncate(message, 0);
    return transfer(socket, (char *)&size, sizeof size, false) && buffer_extend(message, size) &&
           transfer(socket, message->data, size, false);
}
