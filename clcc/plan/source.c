#include "plan/source.h"

#include "base/file.h"
#include "clcache_gemm.h"
#include "gemm/sources.h"

#include <string.h>

static void add_input(source *self, span path, span options)
{
    plan *whole = self->plan;
    clcache_input input = {.name = plan_keep(whole, path)};
    if (whole->unsaved && span_is(path, whole->unsaved->name))
        input = *whole->unsaved;
    input.options = options.size > 0 ? plan_keep(whole, options) : NULL;
    must(APPEND(self->inputs, input));
}

static void add_folders(source *self, const file_settings *from)
{
    for (span rest = buffer_span(&from->folders), folder; span_split(&rest, '\0', &folder);)
        must(APPEND(self->folders, plan_keep(self->plan, folder)));
}

static bool has_rule(const file_rules *rules, const rule *wanted)
{
    EACH (each, rules->rules)
        if (*each == wanted)
            return true;
    return false;
}

void source_link(source *self, const char *path)
{
    static const char *const applicable[] = {
        "options", "include", "local_sizes", "skip_kernels", "skip", "files", "root", "$schema", NULL};
    file_rules rules;
    file_settings own = {0};
    rules_find(&self->plan->manifests, path, &rules);
    EACH (each, rules.rules) {
        if (has_rule(&self->rules, *each))
            continue;
        settings_add(&own, *each);
        if (!self->is_only_scanned)
            rule_warn_of_others(*each, applicable, path, "is linked into another file");
    }
    if (!self->is_only_scanned)
        rules_mark_used(&rules);
    add_input(self, span_of(path), buffer_span(&own.options));
    add_folders(self, &own);
    launch_sizes_merge(&self->settings.launch_sizes, buffer_span(&own.launch_sizes));
    APPEND_ALL(self->settings.skipped_kernels, own.skipped_kernels);
    settings_free(&own);
    rules_free(&rules);
}

void source_open(source *self)
{
    plan *whole = self->plan;
    self->path = plan_keep(whole, span_of(self->path));
    rules_find(&whole->manifests, self->path, &self->rules);
    EACH (each, self->rules.rules)
        settings_add(&self->settings, *each);
    add_input(self, span_of(self->path), span_of(""));
    add_folders(self, &self->settings);
    for (span rest = buffer_span(&self->settings.links), path; span_split(&rest, '\0', &path);)
        source_link(self, path.data);
}

void source_close(source *self)
{
    rules_free(&self->rules);
    settings_free(&self->settings);
    LIST_FREE(self->inputs);
    LIST_FREE(self->folders);
    LIST_FREE(self->devices);
}

planned *source_add_bare_program(const source *from, const char *variant)
{
    planned *program = must(PUSH(*from->programs));
    *program = (planned){from->path, variant, .extras.in_place = true};
    buffer_add_span(&program->launch_sizes, buffer_span(&from->settings.launch_sizes));
    launch_sizes_merge(&program->launch_sizes, from->launch_sizes);
    APPEND_ALL(program->skipped_kernels, from->settings.skipped_kernels);
    APPEND_ALL(program->devices, from->devices);
    return program;
}

static void add_program(const source *from, const char *variant, json_t *definitions,
                        const char *variant_options)
{
    plan *whole = from->plan;
    const file_settings *settings = &from->settings;
    planned *program = source_add_bare_program(from, variant);
    APPEND_ALL(program->inputs, from->inputs);
    program->link_options = whole->link_options ? whole->link_options : settings->link_options;

    for (size_t i = 0; i < json_array_size(definitions); i++)
        must(APPEND(program->extras.defines, json_string_value(json_array_get(definitions, i))));
    APPEND_ALL(program->extras.defines, whole->extras.defines);
    APPEND_ALL(program->extras.folders, from->folders);
    APPEND_ALL(program->extras.folders, whole->extras.folders);

    buffer options = {0};
    buffer_format(&options, "%s%s", buffer_text(&settings->options), variant_options);
    EACH (text, whole->options)
        buffer_format(&options, " %s", *text);
    program->options = plan_keep(whole, buffer_span(&options));
    buffer_free(&options);
}

static bool takes_spirv(const device_info *info)
{
    return info->id ? device_takes_spirv(info->id) : info->isa->family->takes_spirv;
}

void source_choose_devices(source *self, bool is_spirv)
{
    const device_list *all = &self->plan->devices;
    self->devices.count = 0;
    /* SPIR-V is built only for the devices that accept it. If none does, all are chosen, so that each reports
     * the error. */
    bool only_spirv = false;
    EACH (each, *all)
        only_spirv |= is_spirv && takes_spirv(&each->device_info);
    EACH (each, *all) {
        bool chosen = !self->settings.devices;
        for (size_t i = 0; i < json_array_size(self->settings.devices); i++)
            chosen |= device_matches(each, json_string_value(json_array_get(self->settings.devices, i)));
        if (chosen && (!only_spirv || takes_spirv(&each->device_info)))
            must(APPEND(self->devices, each));
    }
}

static void add_gemm_program(void *user, const char *file, const char *options)
{
    const source *from = user;
    if (strcmp(file, path_name(from->path)) == 0)
        add_program(from, plan_keep(from->plan, span_of(options)), NULL, options);
}

/* For "variants": "gemm", the matmul library tells which programs each device needs. Identical devices share
 * their programs. */
static void add_gemm_variants(source *from)
{
    if (sources_request(path_name(from->path), NULL).num_inputs == 0)
        from->status = complain(
            EXIT_USAGE, "%s has \"variants\": \"gemm\", which is only for the files of the matmul library",
            from->path);
    EACH (each, from->devices) {
        source identical = *from;
        identical.devices = (device_pointer_list){0};
        EACH (other, from->devices)
            if (digest_equal((*other)->device_info.digest, (*each)->device_info.digest))
                must(APPEND(identical.devices, *other));
        int error = 0;
        if ((*each)->device_info.isa)
            target_gemm_programs((*each)->device_info.isa, add_gemm_program, &identical);
        else if (identical.devices.count > 0 && identical.devices.items[0] == *each)
            error = clcache_gemm_programs(from->cache, (*each)->device_info.id, add_gemm_program, &identical);
        if (error)
            from->status = complain(EXIT_UNAVAILABLE, "device %zu does not answer queries: %s",
                                    (*each)->index, clcache_strerror(error));
        LIST_FREE(identical.devices);
    }
}

void source_add_programs(source *from)
{
    json_t *variants = from->settings.variants;
    const char *name;
    json_t *definitions;
    if (json_is_string(variants) && !from->is_only_scanned)
        add_gemm_variants(from);
    else if (!json_is_object(variants))
        add_program(from, "", NULL, "");
    json_object_foreach (variants, name, definitions)
        add_program(from, name, definitions, "");
}
