/* two_copies LIBRARY FORKS: threads use one cache through the library that is linked in and through a second
 * copy that is loaded, while the main thread forks children that use the same handles. */
#include "clcache.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 40, WORDS = 4096 };

typedef struct {
    __typeof__(clcache_setting_put) *put;
    __typeof__(clcache_setting_get) *get;
    char name[16];
} user;

/* Each user has a name of its own, so it must read back what it stored. */
static void store_and_read(const user *self, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        int stored[WORDS];
        int found[WORDS];
        for (int i = 0; i < WORDS; i++)
            stored[i] = round + i + self->name[0];
        size_t size = sizeof found;
        if (self->put(NULL, self->name, stored, sizeof stored) || self->get(NULL, self->name, found, &size) ||
            memcmp(stored, found, sizeof stored) != 0)
            _exit(1);
    }
}

static void *work(void *self)
{
    store_and_read(self, ROUNDS);
    return NULL;
}

int main(int argc, char **argv)
{
    void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library)
        return 2;
    user copies[2] = {{clcache_setting_put, clcache_setting_get, "first"}, {.name = "second"}};
    void *functions[] = {dlsym(library, "clcache_setting_put"), dlsym(library, "clcache_setting_get")};
    memcpy(&copies[1].put, &functions[0], sizeof *functions);
    memcpy(&copies[1].get, &functions[1], sizeof *functions);
    if (copies[0].put == copies[1].put)
        return 2;
    store_and_read(&copies[0], 1);
    store_and_read(&copies[1], 1);

    user users[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        users[i] = copies[i % 2];
        users[i].name[0] = (char)('0' + i);
        if (pthread_create(&threads[i], NULL, work, &users[i]) != 0)
            return 2;
    }
    int failed = 0;
    for (long i = strtol(argv[2], NULL, 10); i > 0 && !failed; i--) {
        pid_t child = fork();
        if (child == 0) {
            store_and_read(&copies[i % 2], 2);
            _exit(0);
        }
        if (waitpid(child, &failed, 0) != child)
            failed = 1;
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return failed != 0;
}
