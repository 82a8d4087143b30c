/* `clcc tune`: searches for the fastest configuration of each of a device's roles, and stores them. */
#include "base/clock.h"
#include "cache/cache.h"
#include "cli/terminal.h"
#include "compile/builder.h"
#include "gemm/sources.h"
#include "matmul/one_device.h"
#include "matmul/tuner.h"

#include <unistd.h>

typedef struct {
    one_device device;
    gemm_profile profile;
    uint64_t start, budget;
    gemm_role role; /* the one that is being searched */
    search_result found;
} tuner;

static void show_progress(void *user)
{
    const tuner *self = user;
    reason activity;
    reason_set(&activity, "tuning %s: %zu tried", gemm_roles[self->role].name, self->found.tried);
    uint64_t spent = clock_now() - self->start;
    progress_show((spent < self->budget ? spent : self->budget) / SECOND, self->budget / SECOND,
                  activity.text);
    if (!isatty(STDERR_FILENO) && self->found.tried % 5 == 0)
        complain(0, "%s", activity.text);
}

static void show_result(const tuner *self, json_t *rows)
{
    const search_result *found = &self->found;
    const char *name = gemm_roles[self->role].name;
    gemm_options options = profile_options(&self->profile, self->role);
    progress_clear();
    if (rows)
        json_array_append_new(rows, json_pack("{ss ss ss sI sI sI sf sf}", "kernel", name, "file",
                                              role_file(self->role), "options", options.text, "size",
                                              (json_int_t)found->size, "tried", (json_int_t)found->tried,
                                              "rejected", (json_int_t)found->rejected, "gflops_before",
                                              found->gflops_before, "gflops", found->gflops));
    else
        printf("%s: %.1f GFLOP/s at n = %zu, from %.1f; %zu tried, %zu rejected\n    %s\n", name,
               found->gflops, found->size, found->gflops_before, found->tried, found->rejected, options.text);
}

/* Each role gets an even share of the time that is left. */
static int search_all(tuner *self, json_t *rows)
{
    uint64_t left = 0;
    for (gemm_role role = 0; role < NUM_ROLES; role++)
        left += profile_uses(&self->profile, role);
    for (self->role = 0; left > 0 && self->role < NUM_ROLES; self->role++) {
        if (!profile_uses(&self->profile, self->role))
            continue;
        uint64_t now = clock_now();
        uint64_t end = self->start + self->budget;
        if (now >= end) {
            progress_clear();
            return complain(EXIT_DONE, "no time was left for %d of the kernels; give a larger --time",
                            (int)left);
        }
        reason why;
        self->found = (search_result){.best = self->profile.configs[self->role]};
        if (!search_role(self->device.queue, self->role, now + (end - now) / left--, &self->found,
                         show_progress, self, &why)) {
            progress_clear();
            return complain(EXIT_FAILED, "cannot run the %s kernel: %s", gemm_roles[self->role].name,
                            why.text);
        }
        self->profile.configs[self->role] = self->found.best;
        show_result(self, rows);
    }
    return EXIT_DONE;
}

static void report_failure(void *user, const result *each)
{
    (void)user;
    if (each->status == RESULT_FAILED) {
        progress_clear();
        complain(0, "cannot store %s: %s", each->program->name, each->note);
    }
}

/* Stores the programs as `clcc build kernels/` would, but from the embedded sources. */
static int store_binaries(const tuner *self, clcache *cache)
{
    plan work = {.devices = self->device.matches};
    int status = EXIT_DONE;
    for (gemm_role role = 0; !status && role < NUM_ROLES; role++) {
        if (!profile_uses(&self->profile, role))
            continue;
        gemm_options options = profile_options(&self->profile, role);
        clcache_request request = sources_request(role_file(role), options.text);
        recipe resolved;
        reason why;
        buffer written = {0};
        if (recipe_resolve(&request, NULL, &resolved, &why))
            status = complain(EXIT_FAILED, "%s", why.text);
        else
            put_recipe(&written, &resolved, false);
        planned *program = must(PUSH(work.programs));
        *program = (planned){role_file(role), "",
                             .resolved = {plan_keep(&work, buffer_span(&written)), written.size}};
        must(APPEND(program->devices, self->device.chosen));
        buffer_free(&written);
        recipe_free(&resolved);
    }
    if (!status)
        status = builder_run(&(builder){.kind = JOB_STORE, .finished = report_failure}, &work, cache);
    work.devices = (device_list){0};
    plan_free(&work);
    return status;
}

/* The binaries are stored first, so that no application finds tuning whose programs it would have to
 * compile. */
static int store_winners(const tuner *self, clcache *cache)
{
    int status = store_binaries(self, cache);
    int error = status ? 0 : profile_store(cache, &self->profile);
    return error ? complain(EXIT_UNAVAILABLE, "cannot store the tuning: %s", clcache_strerror(error))
                 : status;
}

static int run(const command *self, int argc, char **argv)
{
    const char *which = NULL;
    long seconds = 60;
    bool reset = false;
    bool json = false;
    const option options[] = {
        ONE_DEVICE_OPTION(&which),
        {"time", 't', "SECONDS", "search for this long (default: 60)", .number = &seconds},
        {"reset", 0, NULL, "search nothing, and go back to the defaults", .flag = &reset},
        {"json", 0, NULL, "print the winners as JSON", .flag = &json},
    };
    command_parse(self, argc, argv, options, LENGTH(options));

    clcache *cache = command_open_cache();
    tuner work = {.start = clock_now(), .budget = (uint64_t)seconds * SECOND};
    json_t *rows = json ? must(json_array()) : NULL;
    reason why;
    int status = one_device_open(&work.device, which);
    if (!status && !store_writable(cache->local, &why))
        status = complain(EXIT_UNAVAILABLE, "cannot store tuning: %s", why.text);
    int error = status ? 0 : profile_load(cache, work.device.chosen->device_info.id, &work.profile);
    if (error)
        status =
            complain(EXIT_UNAVAILABLE, "the device does not answer queries: %s", clcache_strerror(error));
    if (!status && reset)
        profile_defaults(&work.profile, work.profile.kind);
    else if (!status)
        status = search_all(&work, rows);
    if (!status)
        status = store_winners(&work, cache);

    if (!status && json)
        json_print(
            must(json_pack("{so sO}", "device", json_text(buffer_span(&work.device.chosen->device_info.name)),
                           "kernels", rows)));
    else if (!status)
        printf("Stored the %s for %s, with the binaries.\n", reset ? "defaults" : "tuning",
               buffer_text(&work.device.chosen->device_info.name));
    json_decref(rows);
    one_device_close(&work.device);
    clcache_close(cache);
    return status;
}

const command tune_command = {"tune", "", "Find the fastest matmul kernels for a device, and store them",
                              0,      0,  run};
