#include "plan/operands.h"

#include "base/file.h"
#include "cli/extension.h"
#include "plan/identity.h"
#include "plan/recording.h"

#include <stdlib.h>

static void add_file(operands *self, const char *path, bool is_operand, bool is_skipped)
{
    must(APPEND(self->files, (found_file){must(strdup(path)), is_operand, is_skipped, false}));
    self->wanted += !is_skipped;
}

static void walk(operands *self, const char *path, const struct stat *status);

static void visit_item(void *user, const char *path, const char *name)
{
    operands *self = user;
    struct stat status;
    if (name[0] == '.')
        return;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    bool is_source = !is_folder && (path_has_extension(name, ".cl") || path_has_extension(name, ".spv"));
    bool is_recording = !is_folder && path_has_extension(name, RECORDING_EXTENSION);
    if (!is_folder && !is_source && !is_recording)
        return;
    file_rules rules;
    rules_find(self->manifests, path, &rules);
    bool was_in_skipped = self->in_skipped_folder;
    bool is_skipped = rules_skip(&rules, was_in_skipped);
    /* This build does not use the settings of such a file, but they are no mistake to warn of. */
    if (is_skipped || is_recording)
        rules_mark_used(&rules);
    self->skipped += is_skipped && !was_in_skipped && !is_recording && !rules.linker;

    self->in_skipped_folder = is_skipped;
    if (is_folder && (!is_skipped || rules.may_unskip_inside))
        walk(self, path, &status);
    else if (is_source)
        add_file(self, path, false, is_skipped || rules.linker);
    self->in_skipped_folder = was_in_skipped;
    rules_free(&rules);
}

static void walk(operands *self, const char *path, const struct stat *status)
{
    file_identity identity = identity_of(status);
    size_t is_open = false;
    if (table_get(&self->open_folders, identity_span(&identity), &is_open)) {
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
    must(buffer_add(&self->folders, path, strlen(path) + 1));
    tree_note_walked(self->manifests, path);
    table_set(&self->open_folders, identity_span(&identity), true);
    self->depth++;
    int error = folder_each(path, visit_item, self);
    self->depth--;
    table_set(&self->open_folders, identity_span(&identity), false);
    if (error)
        self->status = complain(EXIT_FAILED, "cannot read the folder %s: %s", path, strerror(error));
}

int operands_add(operands *self, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        add_file(self, path, true, false);
        return EXIT_DONE;
    }
    size_t wanted_before = self->wanted;
    size_t folders_before = self->open_folders.count;
    walk(self, path, &status);
    if (self->manifests->failed)
        return EXIT_USAGE;
    if (self->wanted == wanted_before && self->open_folders.count > folders_before && !self->status)
        return complain(EXIT_USAGE, "%s holds no .cl or .spv file to build", path);
    return self->status;
}

void operands_free(operands *self)
{
    EACH (each, self->files)
        free(each->path);
    LIST_FREE(self->files);
    buffer_free(&self->folders);
    table_free(&self->open_folders);
}
