#include "driver/variables.h"

#include "base/clock.h"
#include "base/file.h"
#include "driver/identity.h"
#include "recipe/options.h"
#include "recipe/recipe.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ENVIRONMENT = 64 << 20 };

/* The environment at one time. Observations are never changed or freed, so reading them takes no lock. */
typedef struct observation {
    const struct observation *earlier;
    /* The number of libraries that were loaded. A driver that came later had read nothing yet. */
    size_t libraries;
    uint64_t time;
    bool is_start;        /* made by variables_observe_start() */
    buffer variables;     /* those that count for any driver, sorted, each ended by a NUL */
    char **array;         /* `environ` itself */
    LIST(char *) entries; /* what it pointed to; only the addresses are used */
} observation;

static const observation *_Atomic latest;

static bool counts_for(const vendor *owner, const char *variable)
{
    return list_matches(owner->variables->counted, variable) &&
           !list_matches(owner->variables->harmless, variable);
}

static bool counts_for_any(const char *variable)
{
    for (const vendor *const *each = vendors; *each; each++)
        if (counts_for(*each, variable))
            return true;
    return false;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static span name_of(span variable)
{
    span name = span_of("");
    span_split(&variable, '=', &name);
    return name;
}

/* Appends the variables in sorted order, each ended by a NUL, and frees the list. */
static void add_sorted(string_list list, buffer *out)
{
    SORT(list, by_text);
    EACH (variable, list)
        buffer_add(out, *variable, strlen(*variable) + 1);
    out->failed |= list.failed;
    LIST_FREE(list);
}

static void add_current(buffer *out)
{
    string_list list = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (counts_for_any(*variable))
            APPEND(list, *variable);
    add_sorted(list, out);

    /* A settings file in the working directory comes and goes with chdir(), so it is followed here too. */
    struct stat status;
    for (const vendor *const *each = vendors; *each; each++)
        if ((*each)->settings_file && stat((*each)->settings_file, &status) == 0)
            buffer_format(out, "./%s=%ju %ju%c", (*each)->settings_file, (uintmax_t)status.st_dev,
                          (uintmax_t)status.st_ino, 0);
}

/* Appends the variables that the process started with. Returns false if Linux does not tell. */
static bool add_initial(buffer *out)
{
    buffer all = {0};
    string_list list = {0};
    bool known = file_read("/proc/self/environ", MAX_ENVIRONMENT, &all) == 0;
    for (span rest = buffer_span(&all), variable; known && span_split(&rest, '\0', &variable);)
        if (counts_for_any(variable.data))
            APPEND(list, variable.data);
    add_sorted(list, out);
    buffer_free(&all);
    return known;
}

/* Returns an observation of the present environment, which is the latest one if nothing has changed. Returns
 * NULL if memory ran out. */
static const observation *observe(bool is_start)
{
    buffer variables = {0};
    add_current(&variables);
    const observation *last = latest;
    bool same = !is_start && last && last->array == environ &&
                span_equal(buffer_span(&last->variables), buffer_span(&variables));
    observation *added = same || variables.failed ? NULL : malloc(sizeof *added);
    if (!added) {
        buffer_free(&variables);
        return same ? last : NULL;
    }
    *added = (observation){
        last, is_start ? 0 : host_count_libraries(), clock_wall(), is_start, variables, .array = environ};
    for (char **variable = environ; variable && *variable; variable++)
        APPEND(added->entries, *variable);
    while (!atomic_compare_exchange_weak(&latest, &added->earlier, added))
        continue;
    return added;
}

/* Runs before main(), or when this library is loaded. */
__attribute__((constructor)) void variables_observe(void)
{
    observe(false);
}

void variables_observe_start(void)
{
    observe(true);
}

/* Returns the last observation from before the driver was loaded, or NULL if it was loaded before this
 * library. */
static const observation *start_of(const device_info *device)
{
    const observation *each = latest;
    while (each && each->libraries > device->library.number)
        each = each->earlier;
    return each;
}

uint64_t variables_start_time(const device_info *device)
{
    const observation *start = start_of(device);
    return start ? start->time : host_process_start();
}

static bool is_settings_file(const vendor *owner, span variable)
{
    return owner->settings_file && span_starts_with(variable, "./") &&
           span_is(span_from(name_of(variable), 2), owner->settings_file);
}

static bool holds(span variables, span wanted)
{
    for (span each; span_split(&variables, '\0', &each);)
        if (span_equal(each, wanted))
            return true;
    return false;
}

static void doubt_change(device_info *device, span variable)
{
    device_doubt(device, "%.*s changed when the driver may have read it already",
                 SPAN_ARGS(name_of(variable)));
}

/* Sets the doubt if a variable that the driver may have read differs between two observations. `sees_files`
 * is false if the earlier one comes from add_initial(), which knows nothing of settings files. */
static void compare(device_info *device, span earlier, span now, bool sees_files)
{
    const vendor *owner = device->vendor;
    /* PoCL 3.1 keeps the first value that it finds, even of a variable that it asks for at each build. */
    for (span rest = earlier, each; span_split(&rest, '\0', &each);)
        if ((counts_for(owner, each.data) || is_settings_file(owner, each)) && !holds(now, each))
            doubt_change(device, each);
    for (span rest = now, each; span_split(&rest, '\0', &each);) {
        bool is_read_now =
            list_matches(owner->variables->options, each.data) && !owner->variables->reads_options_once;
        bool counts = counts_for(owner, each.data) || (sees_files && is_settings_file(owner, each));
        if (counts && !is_read_now && !holds(earlier, each))
            doubt_change(device, each);
    }
}

/* The C library moves `environ` only to add a variable. If it has moved and holds nothing new, then one was
 * added and removed between two observations, and we cannot tell which. */
static bool lost_a_variable(const observation *start)
{
    if (start->is_start || start->array == environ || start->entries.count == 0)
        return false;
    char *const *known = start->entries.items;
    char *const *end = known + start->entries.count;
    for (char **variable = environ; variable && *variable; variable++) {
        while (known < end && *known != *variable)
            known++;
        if (known == end)
            return false;
    }
    return true;
}

static void check_history(device_info *device, const observation *now)
{
    span current = buffer_span(&now->variables);
    const observation *start = start_of(device);
    for (const observation *each = now; each != start && each->earlier && !device->doubt.text[0];
         each = each->earlier)
        compare(device, buffer_span(&each->earlier->variables), current, true);
    buffer initial = {0};
    if (!start && add_initial(&initial))
        compare(device, buffer_span(&initial), current, false);
    buffer_free(&initial);

    device->missed_a_variable = start && device->vendor->variables->counted && lost_a_variable(start);
    if (device->missed_a_variable && device->vendor->variables->start_decides_results)
        device_doubt(device, "%s", MISSED_VARIABLE_REASON);
}

/* Examines a variable that holds build options. The driver adds them to every build, and the recipe does not
 * have them, so they can be keyed only if they bring in no header and do not change how the source is
 * read. */
static void examine_options(device_info *device, span name, const char *value)
{
    build_options options = {0};
    options_add(&options, span_of(value));
    recipe empty;
    const clcache_request request = {&(clcache_input){.data = ""}, 1, .options = value};
    device->identity.failed |= recipe_resolve(&request, NULL, &empty, NULL) != 0;
    if (options.folders.size > 0)
        device_doubt(device, "%.*s makes the driver search for headers", SPAN_ARGS(name));
    else if (empty.certainty != RECIPE_KEYED)
        device_doubt(device, "in %.*s, %s", SPAN_ARGS(name), empty.doubt.text);
    else if (options.is_cplusplus || strstr(value, "_FILE"))
        device_doubt(device, "%.*s changes how the source is read", SPAN_ARGS(name));
    buffer_format(&device->added_options, "%s ", buffer_text(&options.kept));
    recipe_free(&empty);
    options_free(&options);
}

void variable_examine(device_info *device, const char *variable)
{
    const variable_rules *rules = device->vendor->variables;
    span name = name_of(span_of(variable));
    const char *value = variable + name.size + (variable[name.size] == '=');
    if (*value && list_matches(rules->unkeyed, variable))
        device_doubt(device, "%.*s makes the driver use what no key can hold", SPAN_ARGS(name));
    if (*value && list_matches(rules->options, variable))
        examine_options(device, name, value);
}

void variables_identify(device_info *device)
{
    const observation *now = observe(false);
    if (!now) {
        device->identity.failed = true;
        return;
    }
    for (span rest = buffer_span(&now->variables), each; span_split(&rest, '\0', &each);) {
        if (!counts_for(device->vendor, each.data))
            continue;
        identity_add_variable(&device->identity, "variable", each);
        variable_examine(device, each.data);
    }
    if (device->vendor->examine)
        device->vendor->examine(device);
    check_history(device, now);
}
