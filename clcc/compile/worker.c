/* `clcc worker FOLDER`: compiles and finishes the jobs that arrive on its standard input, a socket. Its
 * drivers keep their caches in FOLDER, so nothing damaged from a shared one ends up in an entry. */
#include "cache/cache.h"
#include "compile/job.h"
#include "plan/device_list.h"
#include "recipe/snapshot.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    clcache *cache;
    buffer devices;
    cl_context *contexts; /* one for each device, kept because a driver's compiler warms up in it */
    const target *target; /* of the current job */
    cl_context context;
} worker;

/* One job's state. */
typedef struct {
    job asked;
    recipe recipe;
    answer given;
    held_entry held;
    buffer shapes;
    buffer log;
    reason note;
} task;

static bool run_apart(const char *variable, const char *value, bool (*work)(const void *),
                      const void *argument)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(setenv(variable, value, 1) != 0 || !work(argument));
    }
    int status = -1;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static bool use_device(worker *self, const job *asked, reason *why)
{
    int error = CL_DEVICE_NOT_FOUND;
    self->context = NULL;
    EACH (device, each, self->devices) {
        cl_context *context = self->contexts + (each - ITEMS(device, self->devices));
        if (self->context || !digest_equal(each->target.digest, asked->device))
            continue;
        if (!*context && (*context = clCreateContext(NULL, 1, &each->target.id, NULL, NULL, &error)) &&
            asked->kind != JOB_ONLY_CHECK)
            cache_save_start(self->cache, &each->target);
        self->context = *context;
        self->target = &each->target;
    }
    return self->context || because(why, "the worker cannot use the device: %s", clcache_strerror(error));
}

/* Turns the held entry into a finished one. */
static bool finish(const worker *self, task *work, cl_program program)
{
    const driver *owner = self->target->driver;
    entry changed = work->held.entry;
    finishing step = {self->context,
                      self->target,
                      program,
                      program_load_options(&work->recipe),
                      program ? buffer_span(&work->shapes) : work->asked.shapes,
                      .run_apart = run_apart};
    if (!owner->finish || !step.options)
        return true;
    buffer_add_span(&step.binary, changed.binary);
    finish_result outcome = step.binary.failed ? FINISH_FAILED : owner->finish(&step);
    changed.state = outcome == FINISH_MACHINE_CODE ? ENTRY_MACHINE_CODE : ENTRY_PLAIN;
    changed.binary = buffer_span(&step.binary);
    changed.fallback = buffer_span(&step.fallback);
    changed.shapes = buffer_span(&work->shapes);
    changed.note = span_of(step.note.text);
    work->note = step.note;
    bool done = outcome != FINISH_FAILED && entry_update(&work->held, changed, owner);
    buffer_free(&step.binary);
    buffer_free(&step.fallback);
    return done;
}

static bool compile(const worker *self, task *work, bool *storable)
{
    device_set devices = device_alone(self->context, self->target);
    compilation built = {.logs = &work->log};
    int error = program_compile(devices, &work->recipe, &built);
    bool is_in_log = error == CL_BUILD_PROGRAM_FAILURE || error == CL_COMPILE_PROGRAM_FAILURE ||
                     error == CLCACHE_UNSUPPORTED;
    if (error && (!is_in_log || work->log.size == 0))
        reason_set(&work->note, "the driver answered %s", clcache_strerror(error));
    if (error)
        return false;

    const char *doubt = built.uncertain.text[0]
                            ? built.uncertain.text
                            : entry_why_no_key(&work->recipe, self->target, RULES_OF_CLCACHE);
    *storable = work->asked.kind != JOB_ONLY_CHECK && !doubt;
    bool done = true;
    if (*storable || work->asked.wants_binary) {
        error = entry_create(&work->recipe, &built, devices, 0, self->target, &work->held, NULL);
        done = error ? because(&work->note, "the driver gave no binary: %s", clcache_strerror(error))
                     : finish(self, work, built.program);
    }
    if (done && doubt && work->asked.kind != JOB_ONLY_CHECK)
        reason_set(&work->note, "compiled but not stored: %s", doubt);
    clReleaseProgram(built.program);
    return done;
}

static result_status carry_out(const worker *self, task *work, digest key, bool keyed)
{
    const entry *known = &work->held.entry;
    bool found = keyed && cache_find(self->cache, key, NULL, &work->held, NULL);
    bool reusable = found && work->asked.kind == JOB_STORE && known->state != ENTRY_UNFINISHED;
    /* An upgrade keeps the shapes that the entry had. */
    buffer_add_span(&work->shapes, work->asked.shapes);
    if (found)
        shapes_merge(&work->shapes, known->shapes);
    if (reusable)
        buffer_add_span(&work->log, known->log);
    if (reusable && entry_is_finished(known, work->asked.shapes)) {
        reason_set(&work->note, "%.*s", SPAN_ARGS(known->note));
        work->given.stored = true;
        return RESULT_CACHED;
    }

    bool storable = true;
    if (reusable ? !finish(self, work, NULL) : !compile(self, work, &storable))
        return RESULT_FAILED;
    reason why;
    work->given.stored =
        storable && store_put(self->cache->local, key, buffer_span(&work->held.value), STORE_EVICTABLE, &why);
    work->given.cache_failed = storable && !work->given.stored;
    return work->given.cache_failed
               ? fail(&work->note, RESULT_FAILED, "compiled but not stored: %s", why.text)
               : RESULT_BUILT;
}

static void serve(worker *self, span message, buffer *reply)
{
    task work = {.given.status = RESULT_FAILED};
    if (!take_job(message, &work.asked, &work.recipe)) {
        reason_set(&work.note, "the worker ran out of memory");
    } else if (use_device(self, &work.asked, &work.note)) {
        digest key = entry_key(&work.recipe, self->target);
        bool keyed = work.asked.kind != JOB_ONLY_CHECK &&
                     !entry_why_no_key(&work.recipe, self->target, RULES_OF_CLCACHE);
        store_claim claim = keyed ? store_claim_key(self->cache->local, key) : (store_claim){0};
        work.given.status = carry_out(self, &work, key, keyed);
        store_release(claim);
    }
    buffer log = {0};
    snapshot_name_log(&work.recipe, buffer_span(&work.log), &log);
    work.given.log = buffer_span(&log);
    work.given.note = span_of(work.note.text);
    if (work.asked.wants_binary && work.given.status != RESULT_FAILED)
        work.given.binary = work.held.entry.binary;
    put_answer(reply, &work.given);
    buffer_free(&log);
    buffer_free(&work.log);
    buffer_free(&work.shapes);
    buffer_free(&work.held.value);
    recipe_free(&work.recipe);
}

static void make_drivers_private(const char *folder)
{
    setenv("TMPDIR", folder, 1);
    for (const driver *const *each = drivers; *each; each++)
        for (const driver_setting *setting = (*each)->worker_settings; setting && setting->name; setting++) {
            buffer own = {0};
            buffer_format(&own, "%s/%s", folder, setting->name);
            if (setting->value)
                setenv(setting->name, *setting->value ? setting->value : buffer_text(&own), 1);
            else
                unsetenv(setting->name);
            buffer_free(&own);
        }
}

static int run(const command *self, int argc, char **argv)
{
    const char *folder = *command_parse(self, argc, argv, NULL, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    make_drivers_private(folder);
    worker state = {.cache = command_open_cache()};
    buffer message = {0};
    buffer reply = {0};
    /* The job is taken before the drivers load, so that its sender never waits on one that hangs. */
    bool open = message_receive(STDIN_FILENO, &message);
    device_list_load(NULL, &state.devices);
    state.contexts = must(calloc(COUNT(device, state.devices) + 1, sizeof(cl_context)));
    for (; open; open = message_receive(STDIN_FILENO, &message)) {
        buffer_truncate(&reply, 0);
        serve(&state, buffer_span(&message), &reply);
        if (!message_send(STDIN_FILENO, buffer_span(&reply)))
            break;
    }
    _exit(EXIT_DONE);
}

const command worker_command = {"worker", "FOLDER", NULL, 1, 1, run};
