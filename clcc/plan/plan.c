#include "plan/plan.h"

#include "base/file.h"
#include "base/table.h"
#include "clcache_gemm.h"
#include "cli/extension.h"
#include "plan/manifest.h"
#include "plan/recording.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FOLDER_DEPTH = 200 };

typedef struct {
    plan *plan;
    clcache *cache;
    buffer files;  /* of const char * */
    buffer shapes; /* from the command line */
    table folders; /* each one's identity, to whether it is still being walked */
    size_t depth;
    int status;
} planner;

const char *plan_keep(plan *self, span text)
{
    char *copy = must(calloc(1, text.size + 1));
    memcpy(copy, text.data, text.size);
    must(buffer_add(&self->strings, &copy, sizeof copy));
    return copy;
}

static const char *keep_joined(plan *self, span folder, const char *name)
{
    buffer path = {0};
    buffer_format(&path, "%.*s%s", name[0] == '/' ? 0 : (int)folder.size, folder.data, name);
    const char *kept = plan_keep(self, buffer_span(&path));
    buffer_free(&path);
    return kept;
}

static void add_pointer(buffer *list, const void *pointer)
{
    must(buffer_add(list, &pointer, sizeof pointer));
}

/* Returns the path's folder, with its slash. */
static span settings_for(planner *self, const char *path, file_settings *out)
{
    span folder = path_folder(path);
    char *key = must(strndup(path, folder.size));
    json_t *manifest = json_object_get(self->plan->manifests, key);
    if (!manifest) {
        if (manifest_load(key, &manifest))
            self->status = EXIT_USAGE;
        if (manifest)
            add_pointer(&self->plan->dependencies, keep_joined(self->plan, folder, MANIFEST_NAME));
        json_object_set_new_nocheck(self->plan->manifests, key, manifest ? manifest : json_null());
    }
    free(key);
    manifest_settings(json_is_object(manifest) ? manifest : NULL, path + folder.size, out);
    return folder;
}

static void walk(planner *self, const char *path, const struct stat *status);

static void visit_item(void *user, const char *path, const char *name)
{
    planner *self = user;
    struct stat status;
    if (name[0] == '.')
        return;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!is_folder && !path_has_extension(name, ".cl") && !path_has_extension(name, ".spv"))
        return;
    file_settings settings;
    settings_for(self, path, &settings);
    if (!settings.skip && is_folder)
        walk(self, path, &status);
    else if (!settings.skip)
        add_pointer(&self->files, plan_keep(self->plan, span_of(path)));
    file_settings_free(&settings);
}

static void walk(planner *self, const char *path, const struct stat *status)
{
    const uint64_t numbers[] = {status->st_dev, status->st_ino};
    span identity = {(const char *)numbers, sizeof numbers};
    size_t is_open = false;
    if (table_get(&self->folders, identity, &is_open)) {
        if (is_open)
            self->status =
                complain(EXIT_USAGE, "%s is a symlink loop: it leads back to a folder above it", path);
        return;
    }
    if (self->depth == MAX_FOLDER_DEPTH) {
        self->status =
            complain(EXIT_USAGE, "%s is past the limit of %d nested folders", path, MAX_FOLDER_DEPTH);
        return;
    }
    add_pointer(&self->plan->dependencies, plan_keep(self->plan, span_of(path)));
    table_set(&self->folders, identity, true);
    self->depth++;
    int error = folder_each(path, visit_item, self);
    self->depth--;
    table_set(&self->folders, identity, false);
    if (error)
        self->status = complain(EXIT_FAILED, "cannot read the folder %s: %s", path, strerror(error));
}

static void add_path(planner *self, const char *path)
{
    struct stat status;
    size_t before = self->files.size;
    size_t folders_before = self->folders.count;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        add_pointer(&self->files, path);
        return;
    }
    walk(self, path, &status);
    if (self->files.size == before && self->folders.count > folders_before && !self->status)
        self->status = complain(EXIT_USAGE, "%s holds no .cl or .spv file to build", path);
}

static void add_input(plan *self, planned *program, const char *path)
{
    clcache_input input = {.name = path};
    if (self->unsaved && strcmp(path, self->unsaved->name) == 0)
        input = *self->unsaved;
    must(buffer_add(&program->inputs, &input, sizeof input));
}

/* A file, with all that its variants share. */
typedef struct {
    planner *planner;
    const char *path;
    span folder;
    file_settings settings;
    buffer devices; /* of const device * */
} source;

static planned *add_program(const source *from, const char *variant, json_t *definitions,
                            const char *variant_options)
{
    plan *whole = from->planner->plan;
    const file_settings *settings = &from->settings;
    planned *program = must(PUSH(planned, whole->programs));
    *program = (planned){from->path, variant, .extras.in_place = true};
    add_input(whole, program, from->path);
    EACH (const char *, name, settings->links)
        add_input(whole, program, keep_joined(whole, from->folder, *name));
    program->link_options = whole->link_options ? whole->link_options : settings->link_options;

    for (size_t i = 0; i < json_array_size(definitions); i++)
        add_pointer(&program->extras.defines, json_string_value(json_array_get(definitions, i)));
    buffer_add_span(&program->extras.defines, buffer_span(&whole->extras.defines));
    EACH (const char *, name, settings->folders)
        add_pointer(&program->extras.folders, keep_joined(whole, from->folder, *name));
    buffer_add_span(&program->extras.folders, buffer_span(&whole->extras.folders));

    buffer options = {0};
    buffer_format(&options, "%s%s", buffer_text(&settings->options), variant_options);
    EACH (const char *, text, whole->options)
        buffer_format(&options, " %s", *text);
    program->options = plan_keep(whole, buffer_span(&options));
    buffer_free(&options);

    buffer_add_span(&program->shapes, buffer_span(&settings->shapes));
    shapes_merge(&program->shapes, buffer_span(&from->planner->shapes));
    buffer_add_span(&program->skipped_kernels, buffer_span(&settings->skipped_kernels));
    buffer_add_span(&program->devices, buffer_span(&from->devices));
    return program;
}

static void choose_devices(source *self, bool is_spirv)
{
    const buffer *all = &self->planner->plan->devices;
    /* SPIR-V goes to the devices that take it. When none does, each gets to say so. */
    bool only_spirv = false;
    EACH (device, each, *all)
        only_spirv |= is_spirv && device_takes_spirv(each->target.id);
    EACH (device, each, *all) {
        bool chosen = !self->settings.devices;
        for (size_t i = 0; i < json_array_size(self->settings.devices); i++)
            chosen |= device_matches(each, json_string_value(json_array_get(self->settings.devices, i)));
        if (chosen && (!only_spirv || device_takes_spirv(each->target.id)))
            add_pointer(&self->devices, each);
    }
}

static void add_gemm_program(void *user, const char *file, const char *options)
{
    const source *from = user;
    if (strcmp(file, from->path + from->folder.size) == 0)
        add_program(from, plan_keep(from->planner->plan, span_of(options)), NULL, options);
}

/* The library says what each device needs. Identical devices share their programs. */
static void add_gemm_variants(const source *from)
{
    EACH (const device *, each, from->devices) {
        source twins = *from;
        twins.devices = (buffer){0};
        EACH (const device *, other, from->devices)
            if (digest_equal((*other)->target.digest, (*each)->target.digest))
                add_pointer(&twins.devices, *other);
        int error = 0;
        if (twins.devices.size > 0 && *ITEMS(const device *, twins.devices) == *each)
            error = clcache_gemm_programs(from->planner->cache, (*each)->target.id, add_gemm_program, &twins);
        if (error)
            from->planner->status = complain(EXIT_UNAVAILABLE, "device %zu does not answer queries: %s",
                                             (*each)->index, clcache_strerror(error));
        buffer_free(&twins.devices);
    }
}

static void add_variants(source *from)
{
    json_t *variants = from->settings.variants;
    const char *name;
    json_t *definitions;
    if (!variants)
        add_program(from, "", NULL, "");
    if (json_is_string(variants))
        add_gemm_variants(from);
    json_object_foreach (variants, name, definitions)
        add_program(from, name, definitions, "");
}

static void plan_file(planner *self, const char *path)
{
    plan *whole = self->plan;
    source from = {self, path, .devices = {0}};
    from.folder = settings_for(self, path, &from.settings);
    choose_devices(&from, path_has_extension(path, ".spv"));
    if (from.settings.skip && !whole->unsaved && !whole->link)
        complain(0, "%s is left out, as %.*s" MANIFEST_NAME " asks", path, SPAN_ARGS(from.folder));
    else if (from.devices.size > 0)
        add_variants(&from);
    file_settings_free(&from.settings);
    buffer_free(&from.devices);
}

static void add_recorded(planner *self, const char *path, const recorded *each, size_t number)
{
    buffer label = {0};
    buffer_format(&label, "%s %zu", each->is_object ? "object" : "program", number);
    source from = {self, path, .devices = {0}};
    choose_devices(&from, each->has_spirv);
    planned *program = must(PUSH(planned, self->plan->programs));
    *program = (planned){path, plan_keep(self->plan, buffer_span(&label)), .resolved = each->recipe,
                         .devices = from.devices};
    shapes_merge(&program->shapes, each->shapes);
    shapes_merge(&program->shapes, buffer_span(&self->shapes));
    buffer_free(&label);
}

static void plan_recording(planner *self, const char *path)
{
    plan *whole = self->plan;
    buffer content = {0};
    buffer programs = {0};
    reason why;
    if (whole->link || whole->options.size || whole->extras.defines.size || whole->extras.folders.size)
        self->status = complain(EXIT_USAGE,
                                "%s is a recording, and has its own options: it takes no -I, -D, "
                                "--options or --link",
                                path);
    else if (!recording_read(path, &content, &programs, &why))
        self->status = complain(EXIT_FAILED, "%s", why.text);
    else
        EACH (recorded, each, programs)
            add_recorded(self, path, each, (size_t)(each - ITEMS(recorded, programs)) + 1);
    add_pointer(&whole->strings, content.data);
    add_pointer(&whole->dependencies, path);
    buffer_free(&programs);
}

int plan_make(plan *self, char **paths, clcache *cache)
{
    planner work = {self, cache, .status = EXIT_DONE};
    self->manifests = must(json_object());
    self->link |= self->link_options != NULL;
    if (self->link && !self->link_options)
        self->link_options = "";
    EACH (const char *, text, self->sizes)
        if (!shapes_add_local_size(&work.shapes, span_of(*text)))
            work.status = complain(EXIT_USAGE, "--local-size wants [KERNEL=]X[,Y[,Z]], not \"%s\"", *text);
    for (; !work.status && *paths; paths++)
        add_path(&work, *paths);
    if (!work.status)
        work.status = device_list_load(self->which, &self->devices);
    EACH (const char *, path, work.files) {
        if (work.status)
            break;
        if (path_has_extension(*path, RECORDING_EXTENSION))
            plan_recording(&work, *path);
        else if (!self->link || path == ITEMS(const char *, work.files))
            plan_file(&work, *path);
        else
            EACH (planned, program, self->programs)
                add_input(self, program, *path);
    }
    if (!work.status && self->programs.size == 0)
        complain(0, "there is nothing to build: " MANIFEST_NAME " leaves no file for the chosen devices");
    buffer_free(&work.files);
    buffer_free(&work.shapes);
    table_free(&work.folders);
    return work.status;
}

static void extras_free(recipe_extras *extras)
{
    buffer_free(&extras->defines);
    buffer_free(&extras->folders);
}

void plan_free(plan *self)
{
    EACH (planned, program, self->programs) {
        buffer_free(&program->inputs);
        buffer_free(&program->shapes);
        buffer_free(&program->skipped_kernels);
        buffer_free(&program->devices);
        extras_free(&program->extras);
    }
    EACH (char *, text, self->strings)
        free(*text);
    extras_free(&self->extras);
    buffer_free(&self->options);
    buffer_free(&self->sizes);
    buffer_free(&self->programs);
    buffer_free(&self->dependencies);
    buffer_free(&self->strings);
    device_list_free(&self->devices);
    json_decref(self->manifests);
}

int planned_resolve(const planned *self, recipe *out, reason *why)
{
    if (self->resolved.size > 0) {
        reader in = {self->resolved, false};
        bool sound = take_recipe(&in, out) && reader_finished(&in);
        return sound ? 0 : fail(why, CLCACHE_INVALID_ARGUMENT, "the recorded program is damaged");
    }
    clcache_request request = {ITEMS(clcache_input, self->inputs), COUNT(clcache_input, self->inputs),
                               .options = self->options, .link_options = self->link_options};
    return recipe_resolve(&request, &self->extras, out, why);
}

bool plan_each_recipe(const plan *self,
                      void (*visit)(void *user, const planned *program, const recipe *from,
                                    const target *aim),
                      void *user, reason *why)
{
    bool all = true;
    EACH (planned, program, self->programs) {
        recipe from;
        if (planned_resolve(program, &from, why))
            all = false;
        else
            EACH (const device *, each, program->devices)
                visit(user, program, &from, &(*each)->target);
        recipe_free(&from);
    }
    return all;
}
