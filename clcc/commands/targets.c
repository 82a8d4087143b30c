/* `clcc targets`: lists the targets, and has a worker try each one's compiler. */
#include "compile/workers.h"
#include "plan/target_list.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const isa *set;
    device_list devices;
    bool works;
    reason lack;
} target_check;

typedef struct {
    pool *workers;
    LIST(target_check) checks;
} target_checks;

static void try_target(void *user, size_t index)
{
    const target_checks *self = user;
    target_check *each = self->checks.items + index;
    reason_set(&each->lack, "it needs %s", each->set->family->package);
    EACH (absent, each->devices) {
        compiled result = {0};
        bool works = pool_call(self->workers, &absent->device_info, MESSAGE_PROBE, &(buffer){0}, &result) ==
                     CALL_ANSWERED;
        if (!works)
            each->lack = result.note;
        each->works |= works;
        compiled_free(&result);
    }
}

static json_t *as_json(const target_check *each)
{
    const isa_family *family = each->set->family;
    return json_pack("{s:s, s:s, s:s, s:s, s:b, s:o}", "name", each->set->name, "type",
                     device_type_name(family->type), "platform", family->platform, "hardware",
                     each->set->hardware, "available", each->works, "reason",
                     each->works ? json_null() : json_text(span_of(each->lack.text)));
}

static void print_family(const target_checks *self, const isa_family *family)
{
    bool lacks_any = false;
    printf("%s\n", family->platform);
    EACH (each, self->checks)
        if (each->set->family == family) {
            printf("  %-9s %-8s %s\n", each->set->name, each->works ? "works" : "missing",
                   each->set->hardware);
            lacks_any |= !each->works;
        }
    if (lacks_any)
        printf("  The missing ones need %s.\n", family->package);
}

static int run(const command *self, int argc, char **argv)
{
    bool json = false;
    const option options[] = {{"json", 0, NULL,
                               "print JSON, which also says why each missing target does not work",
                               .flag = &json}};
    command_parse(self, argc, argv, options, LENGTH(options));
    target_checks all = {0};
    for (const isa_family *const *family = isa_families; *family; family++)
        for (const isa *set = (*family)->sets; set->name; set++) {
            target_check *added = must(PUSH(all.checks));
            added->set = set;
            target_list_add(set, &added->devices);
        }
    all.workers = workers_open((worker_options){0});
    pool_each(all.workers, all.checks.count, try_target, &all);
    workers_close(all.workers);

    json_t *rows = json_array();
    EACH (each, all.checks)
        json_array_append_new(rows, as_json(each));
    if (json && !workers_interruption())
        json_print(json_pack("{s:O}", "targets", rows));
    for (const isa_family *const *family = isa_families; !json && !workers_interruption() && *family;
         family++)
        print_family(&all, *family);
    json_decref(rows);
    EACH (each, all.checks)
        device_list_free(&each->devices);
    LIST_FREE(all.checks);
    return workers_interruption() ? 128 + workers_interruption() : EXIT_DONE;
}

const command targets_command = {
    "targets", "", "List the targets that this machine can compile for, and what the others need", 0, 0, run};
