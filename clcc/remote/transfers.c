#include "remote/transfers.h"

#include "base/clock.h"
#include "cli/command.h"
#include "remote/advice.h"
#include "remote/webdav.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A later format of the objects takes another folder, so that old and new nodes can share a remote. */
#define FOLDER "v1/"
#define TAG "OBJ1"

enum { PARALLEL = 8, MAX_TRIES = 3, RETRY_PAUSE = 200000000, MAX_OBJECT_SIZE = 256 << 20 };

/* A batch of transfers has a deadline. It starts as the timeout of one transfer, and moves by these many
 * nanoseconds for each transfer and each byte that is done. So we also give up on a server that answers every
 * request just within its timeout. */
enum { EXTENSION_PER_TRANSFER = 100000000, EXTENSION_PER_BYTE = 1000 };

struct remote {
    endpoint endpoint;
    long seconds;
    CURLM *multi;
    bool warned;
    bool given_up;
    reason
        missing_bucket; /* reported only at the end, since some servers create a bucket at the first upload */
};

typedef struct {
    CURL *request; /* NULL when this slot is free */
    digest key;
    buffer body; /* to send */
    buffer reply;
    buffer region;
    int tries;
    uint64_t resume; /* when to try again; 0 while it runs */
    bool too_large;
    bool began_after_folders;
    char error[CURL_ERROR_SIZE];
} transfer;

typedef struct {
    remote *remote;
    void (*received)(void *user, digest key, span value);
    bool (*supply)(void *user, digest key, buffer *value);
    void *user;
    size_t stored;
    bool asked_for_folders;
    long folder_status; /* the HTTP status of that request */
    uint64_t deadline;
    transfer transfers[PARALLEL];
} batch;

int remote_open(const char *url, bool allow_http, long seconds, remote **out)
{
    reason why;
    if (!curl_load(&why))
        return complain(EXIT_UNAVAILABLE, "%s", why.text);
    remote *self = *out = must(calloc(1, sizeof *self));
    self->seconds = seconds;
    self->multi = must(curl.multi_init());
    if (!endpoint_parse(url, allow_http, &self->endpoint, &why))
        return complain(EXIT_USAGE, "%s", why.text);
    return endpoint_is_supported(&self->endpoint, &why) ? EXIT_DONE
                                                        : complain(EXIT_UNAVAILABLE, "%s", why.text);
}

static void warn_once(remote *self, const char *trouble, const char *consequence)
{
    if (!self->warned)
        print_notice("warning: the remote %s %s; %s", buffer_text(&self->endpoint.base), trouble,
                     consequence);
    self->warned = true;
}

static void give_up(remote *self, const char *trouble)
{
    warn_once(self, trouble, "going on without it");
    self->given_up = true;
}

void remote_close(remote *self)
{
    if (!self)
        return;
    if (self->missing_bucket.text[0])
        give_up(self, self->missing_bucket.text);
    curl.multi_cleanup(self->multi);
    endpoint_free(&self->endpoint);
    curl.global_cleanup();
    free(self);
}

static size_t on_data(const char *data, size_t size, size_t count, void *user)
{
    transfer *self = user;
    self->too_large = self->reply.size + size * count > MAX_OBJECT_SIZE;
    return !self->too_large && buffer_add(&self->reply, data, size * count) ? size * count : 0;
}

static size_t on_header(const char *data, size_t size, size_t count, void *user)
{
    static const char name[] = "x-amz-bucket-region:";
    transfer *self = user;
    if (size * count < sizeof name || strncasecmp(data, name, sizeof name - 1) != 0)
        return size * count;
    buffer_truncate(&self->region, 0);
    for (size_t i = sizeof name - 1; i < size * count; i++)
        buffer_add(&self->region, data + i, data[i] > ' ');
    return size * count;
}

/* An object is the tag, the key, the value, and a checksum of those. Returns false if it is not to be
 * uploaded. */
static bool make_body(const batch *self, transfer *next)
{
    buffer_add_text(&next->body, TAG);
    put_digest(&next->body, next->key);
    if (!self->supply(self->user, next->key, &next->body))
        return false;
    put_digest(&next->body, digest_of(buffer_span(&next->body)));
    if (next->body.size > MAX_OBJECT_SIZE)
        print_notice("warning: %s is past the remote's limit of %d MiB, and is not uploaded",
                     digest_to_hex(next->key).text, MAX_OBJECT_SIZE >> 20);
    return !next->body.failed && next->body.size <= MAX_OBJECT_SIZE;
}

static bool open_object(span object, digest key, span *value)
{
    if (object.size < sizeof(digest))
        return false;
    reader in = {object, false};
    reader sealed = {take_bytes(&in, object.size - sizeof(digest)), false};
    bool sound = digest_equal(digest_of(sealed.rest), take_digest(&in)) &&
                 span_is(take_bytes(&sealed, 4), TAG) && digest_equal(take_digest(&sealed), key);
    *value = sealed.rest;
    return sound && !sealed.overrun;
}

static void start(batch *self, transfer *next)
{
    remote *owner = self->remote;
    CURL *request = next->request = must(curl.easy_init());
    buffer url = {0};
    buffer_format(&url, "%s" FOLDER "%s", buffer_text(&owner->endpoint.base), digest_to_hex(next->key).text);
    curl.easy_setopt(request, CURLOPT_MAXFILESIZE, (long)MAX_OBJECT_SIZE);
    curl.easy_setopt(request, CURLOPT_WRITEFUNCTION, on_data);
    curl.easy_setopt(request, CURLOPT_WRITEDATA, next);
    curl.easy_setopt(request, CURLOPT_HEADERFUNCTION, on_header);
    curl.easy_setopt(request, CURLOPT_HEADERDATA, next);
    curl.easy_setopt(request, CURLOPT_ERRORBUFFER, next->error);
    if (self->supply) {
        curl.easy_setopt(request, CURLOPT_CUSTOMREQUEST, "PUT");
        curl.easy_setopt(request, CURLOPT_POSTFIELDSIZE, (long)next->body.size);
        curl.easy_setopt(request, CURLOPT_POSTFIELDS, next->body.data);
    }
    next->began_after_folders = self->asked_for_folders;
    if (endpoint_prepare(&owner->endpoint, request, buffer_text(&url), owner->seconds))
        curl.multi_add_handle(owner->multi, request);
    else
        give_up(owner, "needs a feature that this system's libcurl was built without");
    buffer_free(&url);
}

static void end(const batch *self, transfer *done)
{
    if (done->request)
        curl.multi_remove_handle(self->remote->multi, done->request);
    curl.easy_cleanup(done->request);
    buffer_free(&done->body);
    buffer_free(&done->reply);
    buffer_free(&done->region);
    *done = (transfer){0};
}

static bool is_transient(CURLcode code, long status)
{
    if (code == CURLE_OK)
        return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
    return code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR ||
           code == CURLE_PARTIAL_FILE;
}

static void conclude(batch *self, transfer *done, CURLcode code, long status)
{
    reason trouble;
    span value;
    reply answer = {self->supply ? "PUT" : "GET", status, buffer_span(&done->reply),
                    buffer_span(&done->region)};
    if (done->too_large || code == CURLE_FILESIZE_EXCEEDED) {
        reason_set(&trouble, "sent more than the limit of %d MiB", MAX_OBJECT_SIZE >> 20);
        give_up(self->remote, trouble.text);
    } else if (code != CURLE_OK) {
        reason_set(&trouble, "failed: %s%s", done->error[0] ? done->error : curl.easy_strerror(code),
                   code == CURLE_PEER_FAILED_VERIFICATION ? " (CURL_CA_BUNDLE names the authorities to trust)"
                   : code == CURLE_OPERATION_TIMEDOUT && status ? " (--remote-timeout gives it longer)"
                                                                : "");
        give_up(self->remote, trouble.text);
    } else if (self->supply && status / 100 == 2) {
        self->stored++;
        self->remote->missing_bucket.text[0] = '\0';
    } else if (self->supply || (status != 200 && status != 404)) {
        advice_for(&self->remote->endpoint, &answer, &trouble);
        if (self->folder_status / 100 > 2 && status != 403 && webdav_may_lack_folder(status))
            reason_set(&trouble,
                       "%s, and a MKCOL with %ld (if the folder " FOLDER " is missing there, make it)",
                       trouble.text, self->folder_status);
        give_up(self->remote, trouble.text);
    } else if (status == 404 && self->remote->endpoint.s3 && reply_lacks_bucket(&answer)) {
        advice_for(&self->remote->endpoint, &answer, &self->remote->missing_bucket);
    } else if (status == 200 && open_object(buffer_span(&done->reply), done->key, &value)) {
        self->received(self->user, done->key, value);
    } else if (status == 200) {
        reason_set(&trouble, "has a damaged or misplaced object for %s", digest_to_hex(done->key).text);
        warn_once(self->remote, trouble.text, "compiling that one here");
    }
}

/* If an upload may have been refused because its folder is missing, asks for the folder and returns true, so
 * that the upload is tried again. The folder is asked for only once. */
static bool make_folders_for(batch *self, transfer *refused, long status)
{
    const remote *owner = self->remote;
    if (!self->supply || owner->endpoint.s3 || !webdav_may_lack_folder(status) ||
        refused->began_after_folders)
        return false;
    if (!self->asked_for_folders) {
        buffer url = {0};
        buffer_format(&url, "%s" FOLDER, buffer_text(&owner->endpoint.base));
        self->folder_status = webdav_make_folders(&owner->endpoint, buffer_span(&url), owner->seconds);
        buffer_free(&url);
    }
    self->asked_for_folders = refused->began_after_folders = true;
    return true;
}

static void on_done(batch *self, CURL *request, CURLcode code)
{
    transfer *done = self->transfers;
    while (done->request != request)
        done++;
    long status = 0;
    curl.easy_getinfo(request, CURLINFO_RESPONSE_CODE, &status);
    if ((code == CURLE_OK && make_folders_for(self, done, status)) ||
        (is_transient(code, status) && ++done->tries < MAX_TRIES)) {
        curl.multi_remove_handle(self->remote->multi, request);
        buffer_truncate(&done->reply, 0);
        done->resume = clock_now() + (uint64_t)done->tries * RETRY_PAUSE;
        return;
    }
    self->deadline += EXTENSION_PER_TRANSFER + EXTENSION_PER_BYTE * (done->body.size + done->reply.size);
    conclude(self, done, code, status);
    end(self, done);
}

/* Restarts the transfers whose pause is over, and gives each free slot the next key. Returns false when all
 * are done. */
static bool keep_busy(batch *self, const digest_list *keys, size_t *taken)
{
    bool busy = false;
    for (transfer *each = self->transfers; each < self->transfers + PARALLEL; each++) {
        if (each->resume && each->resume <= clock_now()) {
            each->resume = 0;
            curl.multi_add_handle(self->remote->multi, each->request);
        }
        while (!each->request && *taken < keys->count) {
            each->key = keys->items[(*taken)++];
            if (!self->supply || make_body(self, each))
                start(self, each);
            else
                end(self, each);
        }
        busy |= each->request != NULL;
    }
    return busy;
}

static void run(batch *self, const digest_list *keys)
{
    remote *owner = self->remote;
    size_t taken = 0;
    self->deadline = clock_now() + (uint64_t)owner->seconds * 1000000000;
    while (!owner->given_up && keep_busy(self, keys, &taken)) {
        int left;
        if (curl.multi_poll(owner->multi, NULL, 0, 100, NULL) || curl.multi_perform(owner->multi, &left))
            give_up(owner, "cannot be reached: libcurl ran out of resources");
        for (CURLMsg *message; (message = curl.multi_info_read(owner->multi, &left));)
            on_done(self, message->easy_handle, message->data.result);
        if (taken < keys->count && clock_now() > self->deadline)
            give_up(owner, "is too slow for --remote-timeout");
    }
    for (size_t i = 0; i < PARALLEL; i++)
        end(self, &self->transfers[i]);
}

void remote_get(remote *self, const digest_list *keys, void (*received)(void *user, digest key, span value),
                void *user)
{
    run(&(batch){self, .received = received, .user = user}, keys);
}

size_t remote_put(remote *self, const digest_list *keys,
                  bool (*supply)(void *user, digest key, buffer *value), void *user)
{
    batch uploads = {self, .supply = supply, .user = user};
    run(&uploads, keys);
    return uploads.stored;
}
