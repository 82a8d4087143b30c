#include "worker/protocol.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

typedef struct {
    uint64_t kind;
    uint64_t size;
} message_head;

static bool transfer(int socket, char *data, size_t size, short direction, const message_waiter *waiter)
{
    int flags = waiter ? MSG_DONTWAIT : 0;
    while (size > 0) {
        ssize_t count = direction == POLLOUT ? send(socket, data, size, flags | MSG_NOSIGNAL)
                                             : recv(socket, data, size, flags);
        if (count < 0 && (errno == EINTR || (errno == EAGAIN && waiter &&
                                             waiter->until_ready(waiter->user, socket, direction))))
            continue;
        if (count <= 0)
            return false;
        data += count;
        size -= (size_t)count;
    }
    return true;
}

bool message_send(int socket, message_kind kind, span body, const message_waiter *waiter)
{
    message_head head = {kind, body.size};
    return transfer(socket, (char *)&head, sizeof head, POLLOUT, waiter) &&
           transfer(socket, (char *)body.data, body.size, POLLOUT, waiter);
}

bool message_receive(int socket, message_kind *kind, buffer *body, const message_waiter *waiter)
{
    message_head head = {0};
    buffer_truncate(body, 0);
    if (!transfer(socket, (char *)&head, sizeof head, POLLIN, waiter) || head.kind > MESSAGE_ENDED ||
        head.size > UINT32_MAX)
        return false;
    *kind = (message_kind)head.kind;
    return buffer_extend(body, (size_t)head.size) && transfer(socket, body->data, body->size, POLLIN, waiter);
}

void put_recipe_job(buffer *out, const recipe *from, bool with_uncached)
{
    put_recipe(out, from, with_uncached);
    put_u32(out, from->has_options);
}

bool take_recipe_job(span body, recipe *out)
{
    reader in = {body, false};
    bool taken = take_recipe(&in, out);
    out->has_options = take_u32(&in);
    return taken && reader_finished(&in);
}

void put_binary_job(buffer *out, binary_job job)
{
    put_span(out, job.options);
    put_span(out, job.binary);
    put_span(out, job.launch_sizes);
}

bool take_binary_job(span body, binary_job *out)
{
    reader in = {body, false};
    out->options = take_span(&in);
    out->binary = take_span(&in);
    out->launch_sizes = take_span(&in);
    return reader_finished(&in);
}
