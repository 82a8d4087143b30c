/* `clcc verify`: checks the cache or bundles for damage and, with --load, has the drivers load each entry. A
 * bad binary can crash or hang a driver, so a child process loads the entries and leaves its findings in
 * shared memory. When it dies, another child goes on with the next entry. */
#include "cache/cache.h"
#include "cache/load.h"
#include "cache/named.h"
#include "cache/portable.h"
#include "cli/command.h"
#include "plan/device_list.h"
#include "plan/recording.h"
#include "run/child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PROBLEMS = 1 << 20, DEFAULT_LOAD_SECONDS = 120 };

typedef enum { PROBLEM_DAMAGED, PROBLEM_REFUSED, PROBLEM_FATAL } problem_kind;

static const char *const problem_texts[] = {
    [PROBLEM_DAMAGED] = "damaged",
    [PROBLEM_REFUSED] = "refused by the driver",
    [PROBLEM_FATAL] = "crashed or hung the driver",
};

typedef struct {
    digest key;
    problem_kind kind;
} problem;

typedef struct {
    store_health health;
    reason why;
    size_t sound;
    size_t loaded;
    size_t without_device;
    bool has_tried; /* `tried` is valid */
    bool loading;   /* the driver is loading that entry now */
    digest tried;   /* the last key that was taken up; entries come in the order of their keys */
    size_t num_problems;
    problem problems[MAX_PROBLEMS];
} findings;

typedef struct {
    bool repair;
    bool load;
    long timeout;
    store *store;
    findings *found;
    device_list devices;
} check;

static void add_problem(findings *found, digest key, problem_kind kind)
{
    if (found->num_problems < MAX_PROBLEMS)
        found->problems[found->num_problems++] = (problem){key, kind};
}

/* Runs a step in a child process. Returns its exit status, or -1 if it crashed or hung. Any other signal,
 * such as Ctrl-C, says nothing about the cache, and ends the tool too. */
static int run_in_child(check *self, int (*step)(check *self))
{
    pid_t child = child_start();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        _exit(step(self));
    }
    int status = child_wait(child);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGALRM};
    for (size_t i = 0; WIFSIGNALED(status) && i < LENGTH(crashes); i++)
        if (WTERMSIG(status) == crashes[i])
            return -1;
    return child_imitate(status);
}

static void note_item(void *user, digest key, const store_item *item)
{
    findings *found = user;
    if (item)
        found->sound++;
    else
        add_problem(found, key, PROBLEM_DAMAGED);
}

static int try_binary(const device_info *info, const entry *stored)
{
    int error = 0;
    cl_context context = clCreateContext(NULL, 1, &info->id, NULL, NULL, &error);
    if (error)
        return error;
    cl_program program = NULL;
    error = entries_load(device_alone(context, info), stored, &program, NULL);
    if (!error)
        clReleaseProgram(program);
    clReleaseContext(context);
    return error;
}

static bool load_item(void *user, const store_item *item)
{
    check *self = user;
    findings *found = self->found;
    named_program stored;
    if ((found->has_tried && digest_compare(item->key, found->tried) <= 0) ||
        !program_read(item->value, &stored))
        return true;
    const device_info *info = NULL;
    held_entry fitted = {.entry = stored.entry};
    EACH (each, self->devices)
        if (!info && (identity_is_of(stored.entry.identity, &each->device_info) ||
                      portable_serves(&fitted, &each->device_info)))
            info = &each->device_info;
    found->tried = item->key;
    found->has_tried = true;
    found->without_device += !info;
    if (!info)
        return true;

    found->loading = true;
    alarm((unsigned)self->timeout);
    if (try_binary(info, &fitted.entry) == 0)
        found->loaded++;
    else
        add_problem(found, item->key, PROBLEM_REFUSED);
    alarm(0);
    found->loading = false;
    buffer_free(&fitted.value);
    return true;
}

static int load_the_rest(check *self)
{
    int status = device_list_load(NULL, &self->devices);
    if (!status)
        store_each(self->store, load_item, self, NULL);
    return status;
}

static int load_all(check *self)
{
    for (findings *found = self->found;; found->loading = false) {
        int status = run_in_child(self, load_the_rest);
        if (!found->loading)
            return status < 0 ? complain(EXIT_UNAVAILABLE, "a driver crashed while it started") : status;
        add_problem(found, found->tried, PROBLEM_FATAL);
    }
}

/* The file is rewritten even when nothing was found, which also gives its free space back. */
static int repair(check *self)
{
    table unwanted = {0};
    for (size_t i = 0; i < self->found->num_problems; i++)
        if (self->found->problems[i].kind != PROBLEM_DAMAGED)
            table_set(&unwanted, digest_span(&self->found->problems[i].key), 0);
    reason why;
    bool done = store_prune(self->store, &(store_policy){UINT64_MAX, 0, &unwanted, true}, &why);
    table_free(&unwanted);
    return done ? EXIT_DONE : complain(EXIT_UNAVAILABLE, "%s", why.text);
}

static void print_findings(const check *self, bool clean, bool repaired)
{
    const findings *found = self->found;
    for (const problem *each = found->problems; each < found->problems + found->num_problems; each++)
        printf("%s  %s\n", digest_to_hex(each->key).text, problem_texts[each->kind]);
    printf("%s: %s; %zu intact", store_path(self->store),
           clean      ? "sound"
           : repaired ? "repaired"
                      : "NOT sound",
           found->sound);
    if (self->load)
        printf(", %zu loaded, %zu for other devices", found->loaded, found->without_device);
    putchar('\n');
}

static json_t *findings_json(const check *self, bool clean, bool repaired)
{
    const findings *found = self->found;
    json_t *problems = json_array();
    for (const problem *each = found->problems; each < found->problems + found->num_problems; each++)
        json_array_append_new(problems, json_pack("{s:s, s:s}", "key", digest_to_hex(each->key).text,
                                                  "problem", problem_texts[each->kind]));
    return json_pack("{s:o, s:b, s:b, s:I, s:I, s:I, s:o}", "path",
                     json_text(span_of(store_path(self->store))), "sound", clean, "repaired", repaired,
                     "intact", (json_int_t)found->sound, "loaded", (json_int_t)found->loaded,
                     "for_other_devices", (json_int_t)found->without_device, "problems", problems);
}

static int examine(check *self, json_t *rows)
{
    findings *found = self->found;
    found->health = store_verify(self->store, note_item, found, &found->why);
    if (found->health != STORE_SOUND)
        print_notice("%s", found->why.text);
    if (found->health == STORE_UNAVAILABLE)
        return EXIT_UNAVAILABLE;

    /* Loading reads the whole file again, so a damaged one is repaired first. */
    int status = found->health == STORE_DAMAGED && self->repair ? repair(self) : EXIT_DONE;
    size_t damaged = found->num_problems;
    if (!status && self->load && (found->health == STORE_SOUND || self->repair))
        status = load_all(self);
    if (!status && self->repair && (found->health == STORE_SOUND || found->num_problems > damaged))
        status = repair(self);

    bool clean = found->health == STORE_SOUND && found->num_problems == 0;
    bool repaired = !clean && self->repair && !status;
    if (rows)
        json_array_append_new(rows, findings_json(self, clean, repaired));
    else
        print_findings(self, clean, repaired);
    return status ? status : clean || repaired ? EXIT_DONE : EXIT_FAILED;
}

static int verify(check self, store *subject, json_t *rows)
{
    self.store = subject;
    self.found = mmap(NULL, sizeof *self.found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    must(self.found == MAP_FAILED ? NULL : self.found);
    int status = examine(&self, rows);
    munmap(self.found, sizeof *self.found);
    return status;
}

static int verify_bundle(check how, const char *path, json_t *rows)
{
    if (is_recording(path))
        return complain(EXIT_FAILED, "%s is a recording, not a bundle; \"clcc list\" checks and shows it",
                        path);
    store *bundle = must(store_open_bundle(path));
    int status = verify(how, bundle, rows);
    store_close(bundle);
    return status;
}

static int run(const command *self, int argc, char **argv)
{
    check how = {.timeout = DEFAULT_LOAD_SECONDS};
    bool json = false;
    const option options[] = {
        {"repair", 0, NULL,
         "rewrite the cache without its damaged entries and, with --load, those that the driver refuses",
         .flag = &how.repair},
        {"load", 0, NULL, "also have the driver load each entry whose device is present", .flag = &how.load},
        {"timeout", 0, "SECONDS", "give up loading one entry after this long (default: 120)",
         .number = &how.timeout},
        {"json", 0, NULL, "print JSON", .flag = &json},
    };
    char **bundles = command_parse(self, argc, argv, options, LENGTH(options));
    if (*bundles && how.repair)
        return complain(EXIT_USAGE, "--repair is only for the cache; export or copy a damaged bundle again");

    json_t *rows = json ? json_array() : NULL;
    int status = EXIT_DONE;
    if (!*bundles) {
        clcache *cache = command_open_cache();
        status = verify(how, cache->local, rows);
        if (status == EXIT_FAILED)
            print_notice("\"clcc verify --repair%s\" keeps what is sound and drops the rest",
                         how.load ? " --load" : "");
        clcache_close(cache);
    }
    size_t count = 0;
    size_t failed = 0;
    for (; bundles[count]; count++)
        failed += verify_bundle(how, bundles[count], rows) != EXIT_DONE;
    status = failed > 0 ? EXIT_FAILED : status;
    if (!rows && count > 1)
        print_total("sound %zu, failed %zu", count - failed, failed);
    if (rows)
        json_print(json_pack("{s:o}", "results", rows));
    return status;
}

const command verify_command = {"verify", "[BUNDLE]...", "Check the cache, or bundles, for damage",
                                0,        ANY_NUMBER,    run};
