#include "run/environment.h"

#include "base/file.h"
#include "cli/command.h"
#include "driver/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_LOADER_SIZE ((size_t)64 << 20)

/* Applications open the loader under each of these. */
static const char *const loader_names[] = {"libOpenCL.so.1", "libOpenCL.so", "libOpenCL"};

/* No query tells what a loader supports, so we search its file for the name of the variable. */
static bool reads_variable(const char *loader, const char *variable)
{
    buffer image = {0};
    bool found = !file_read(loader, MAX_LOADER_SIZE, &image) && span_contains(buffer_span(&image), variable);
    buffer_free(&image);
    return found;
}

static bool has_layers(const char *loader)
{
    return reads_variable(loader, "OPENCL_LAYERS");
}

static void find_layer(buffer *out)
{
    char *tool = realpath("/proc/self/exe", NULL);
    if (!tool)
        exit(complain(EXIT_UNAVAILABLE, "cannot tell where clcc is installed: %s", strerror(errno)));
    buffer path = {0};
    buffer_format(&path, "%.*s" LAYER_FROM_TOOL, SPAN_ARGS(path_folder(tool)));
    char *layer = realpath(buffer_text(&path), NULL);
    if (!layer)
        exit(complain(EXIT_UNAVAILABLE, "cannot find the layer at %s: %s; install it with clcc",
                      buffer_text(&path), strerror(errno)));
    if (strchr(layer, ':'))
        exit(complain(EXIT_UNAVAILABLE,
                      "OPENCL_LAYERS cannot hold %s; install clcc under a path without a colon", layer));
    buffer_add_text(out, layer);
    free(layer);
    free(tool);
    buffer_free(&path);
}

static void find_layerless_loader(buffer *out)
{
    for (size_t i = 0; out->size == 0 && i < LENGTH(loader_names); i++) {
        void *library = dlopen(loader_names[i], RTLD_LAZY | RTLD_LOCAL);
        struct link_map *map = NULL;
        if (library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && !has_layers(map->l_name))
            buffer_add_text(out, map->l_name);
        if (library)
            dlclose(library);
    }
}

static void try_folder(const char *folder, buffer *out)
{
    buffer path = {0};
    buffer_format(&path, "%s/%s", folder, loader_names[0]);
    /* Opening the library rules out one for another architecture. */
    void *library =
        out->size == 0 && has_layers(buffer_text(&path)) ? dlopen(path.data, RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (library) {
        path_add_absolute(out, path.data);
        dlclose(library);
    }
    buffer_free(&path);
}

/* Searches the folders of the dynamic linker, in its order, and then the one that clcc was built against. */
static void find_loader_with_layers(buffer *out)
{
    void *self = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size = {0};
    if (self && dlinfo(self, RTLD_DI_SERINFOSIZE, &size) == 0) {
        Dl_serinfo *folders = must(calloc(1, size.dls_size + sizeof size));
        *folders = size;
        const Dl_serpath *each = folders->dls_serpath;
        for (unsigned left = dlinfo(self, RTLD_DI_SERINFO, folders) == 0 ? size.dls_cnt : 0; left > 0; left--)
            try_folder(each++->dls_name, out);
        free(folders);
    }
    try_folder(LOADER_FOLDER, out);
}

void environment_find(app_environment *self, const char *loader)
{
    *self = (app_environment){0};
    find_layer(&self->layer);
    if (loader && access(loader, R_OK) != 0)
        exit(complain(EXIT_USAGE, "cannot read the loader %s: %s", loader, strerror(errno)));
    if (loader && !has_layers(loader))
        exit(
            complain(EXIT_USAGE, "%s is not a loader with layers, as ocl-icd is from version 2.3.0", loader));
    if (loader)
        path_add_absolute(&self->loader, loader);
    else
        find_layerless_loader(&self->layerless_loader);
    if (self->layerless_loader.size > 0)
        find_loader_with_layers(&self->loader);
}

void environment_free(app_environment *self)
{
    buffer_free(&self->layer);
    buffer_free(&self->loader);
    buffer_free(&self->layerless_loader);
}

static void prepend(const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    buffer value = {0};
    buffer_format(&value, "%s%s%s", item, rest && *rest ? ":" : "", rest ? rest : "");
    setenv(variable, must(value.data), 1);
    buffer_free(&value);
}

static void add_link(void *folder, const char *existing, const char *name)
{
    buffer absolute = {0};
    buffer path = {0};
    path_add_absolute(&absolute, existing);
    buffer_format(&path, "%s/%s", (const char *)folder, name);
    if (symlink(buffer_text(&absolute), buffer_text(&path)) != 0)
        print_notice("cannot make the link %s: %s", buffer_text(&path), strerror(errno));
    buffer_free(&absolute);
    buffer_free(&path);
}

/* The Khronos loader, which CUDA ships, also loads the drivers in OCL_ICD_FILENAMES, and ocl-icd ignores that
 * variable. So that replacing the loader loses no driver, we make a vendors folder that lists those too. */
static void carry_drivers_over(const char *loader, const char *folder)
{
    span listed = span_of(getenv("OCL_ICD_FILENAMES"));
    if (listed.size == 0 || reads_variable(loader, "OCL_ICD_FILENAMES"))
        return;
    const char *chosen = getenv("OCL_ICD_VENDORS");
    buffer vendors = {0};
    buffer_format(&vendors, "%s/vendors/", folder);
    folder_make(must(vendors.data));
    folder_each(chosen && *chosen ? chosen : "/etc/OpenCL/vendors", add_link, vendors.data);
    for (span library; span_split(&listed, ':', &library);) {
        buffer path = {0};
        buffer_format(&path, "%slisted-%zu.icd", vendors.data, listed.size);
        file_create(buffer_text(&path), library, 0600);
        buffer_free(&path);
    }
    setenv("OCL_ICD_VENDORS", vendors.data, 1);
    buffer_free(&vendors);
}

void environment_apply(const app_environment *self, const char *folder)
{
    /* The first layer in the list is the nearest to the drivers, so other layers still see the application's
     * calls as it made them. */
    prepend("OPENCL_LAYERS", buffer_text(&self->layer));
    if (self->loader.size == 0 || !folder)
        return;
    /* LD_PRELOAD would miss the applications that open the loader themselves. */
    buffer links = {0};
    buffer_format(&links, "%s/loader", folder);
    folder_make(must(links.data));
    for (size_t i = 0; i < LENGTH(loader_names); i++)
        add_link(links.data, buffer_text(&self->loader), loader_names[i]);
    prepend("LD_LIBRARY_PATH", links.data);
    carry_drivers_over(buffer_text(&self->loader), folder);
    buffer_free(&links);
}

static void give_scratch(const char *folder, const char *variable)
{
    buffer path = {0};
    buffer_format(&path, "%s/%s", folder, variable);
    if (!folder_make(must(path.data)))
        setenv(variable, path.data, 1);
    buffer_free(&path);
}

void environment_give_scratch(const char *folder)
{
    const char *temporary = getenv("TMPDIR");
    if (access(temporary && *temporary == '/' ? temporary : "/tmp", W_OK | X_OK) != 0)
        give_scratch(folder, "TMPDIR");
    for (const driver *const *each = drivers; *each; each++) {
        const char *variable = (*each)->wants_scratch ? (*each)->wants_scratch() : NULL;
        if (variable)
            give_scratch(folder, variable);
    }
}
