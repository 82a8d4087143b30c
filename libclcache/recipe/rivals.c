#include "recipe/rivals.h"

#include "base/file.h"
#include "recipe/text.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

/* Compilers have headers of these names, which some drivers prefer to any in an -I folder. */
static const char *const leading_names[] = {"opencl-c*.h", "input.cl", "module.modulemap"};

/* Clang has headers of these names, and looks at them last. For any other name, a trap has the driver confirm
 * that it has no such header. */
static const char *const trailing_names[] = {"std*.h",   "float.h",   "limits.h",  "inttypes.h",
                                             "iso646.h", "tgmath.h",  "varargs.h", "unwind.h",
                                             "cpuid.h",  "*intrin.h", "arm_*.h",   "__*.h"};

/* Clang searches these last, even when -I names them. */
static const char *const system_folders[] = {"/usr/include", "/usr/local/include"};

/* A file as the driver may have reached it, which decides where its own includes are looked for. */
typedef struct {
    size_t node;
    buffer path;
    bool in_memory;
    bool is_rival;
} includer;

typedef struct {
    tree *files;
    LIST(includer) pending; /* rivals that have includes of their own */
    table visited;          /* those that were ever pending */
    table uses;             /* a content's digest, to the number of includes that found it */
    bool imports;           /* #import includes a file once, as #pragma once does */
    buffer path;            /* of the candidate in hand */
} checker;

/* One include, as seen from one includer. */
typedef struct {
    const resolved_include *include;
    const includer *from;
    bool has_candidate;
    bool is_reached; /* every driver finds one of the candidates */
    unsigned places; /* the header_place bits of the candidates that only some drivers find */
} contest;

#define dispute(self, ...)                           \
    ((self)->files->owner->dispute.text[0] ? (void)0 \
                                           : reason_set(&(self)->files->owner->dispute, __VA_ARGS__))

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static const char *set_path(checker *self, span folder, span name)
{
    buffer_truncate(&self->path, 0);
    tree_add_path(&self->path, folder, name);
    return buffer_text(&self->path);
}

static bool is_system_folder(span folder)
{
    while (folder.size > 0 && folder.data[folder.size - 1] == '/')
        folder.size--;
    for (size_t i = 0; i < LENGTH(system_folders); i++)
        if (span_is(folder, system_folders[i]))
            return true;
    return false;
}

static bool driver_may_have(checker *self, span name)
{
    const char *file = path_name(set_path(self, span_of(""), name));
    bool may = matches_any(leading_names, LENGTH(leading_names), file) ||
               matches_any(trailing_names, LENGTH(trailing_names), file);
    for (size_t i = 0; !may && i < LENGTH(system_folders); i++)
        may = access(set_path(self, span_of(system_folders[i]), name), F_OK) == 0;
    /* In Intel's runtime and Oclgrind, Clang is given no folder for its own headers, and looks in ./include.
     */
    return may || (self->files->is_string && access(set_path(self, span_of("include"), name), F_OK) == 0);
}

/* Appends an absolute path without "." and "..", going by its text alone. */
static void add_normal_path(buffer *out, const char *path)
{
    buffer whole = {0};
    path_add_absolute(&whole, path);
    for (span rest = buffer_span(&whole), part; span_split(&rest, '/', &part);) {
        const char *slash = span_is(part, "..") ? strrchr(buffer_text(out), '/') : NULL;
        if (slash)
            buffer_truncate(out, (size_t)(slash - out->data));
        else if (part.size > 0 && !span_is(part, ".") && !span_is(part, ".."))
            buffer_format(out, "/%.*s", SPAN_ARGS(part));
    }
    out->failed |= whole.failed;
    buffer_free(&whole);
}

/* Drivers lay the headers in memory over a folder, so any path that leads to one finds it. */
static bool leads_to(const char *path, const char *header_name)
{
    if (strcmp(path_name(path), path_name(header_name)) != 0)
        return false;
    buffer first = {0};
    buffer second = {0};
    add_normal_path(&first, path);
    add_normal_path(&second, header_name);
    bool same = first.failed || second.failed || span_equal(buffer_span(&first), buffer_span(&second));
    buffer_free(&first);
    buffer_free(&second);
    return same;
}

/* Has the includes of a chosen file checked again, as they look from a rival. */
static void follow_rival(checker *self, size_t chosen, const char *path, bool in_memory)
{
    struct stat folder = {0};
    if (!in_memory)
        tree_stat_folder(span_of(path), &folder);
    buffer key = {0};
    buffer_format(&key, "%zu %ju %ju %s", chosen, (uintmax_t)folder.st_dev, (uintmax_t)folder.st_ino,
                  in_memory ? path : "");
    includer *added = table_get(&self->visited, buffer_span(&key), NULL) ? NULL : PUSH(self->pending);
    if (added) {
        *added = (includer){chosen, .in_memory = in_memory, .is_rival = true};
        buffer_add_text(&added->path, path);
        table_set(&self->visited, buffer_span(&key), 0);
    }
    self->pending.failed |= key.failed || (added && added->path.failed);
    buffer_free(&key);
}

/* Records a dispute unless this rival would give the same program as the chosen file. Frees `text`. */
static void weigh_rival(checker *self, const contest *asked, const char *path, bool in_memory, buffer text)
{
    const node *chosen = tree_node(self->files, asked->include->found.index);
    text_normalize(&text);
    size_t uses = 0;
    table_get(&self->uses, digest_span(&chosen->file.as_read), &uses);
    /* With #pragma once, two equal files are included twice, where one file would be included once. */
    bool counts_files =
        (self->imports || span_contains(buffer_span(&text), "once")) && (uses > 1 || asked->from->is_rival);
    if (text.failed || !digest_equal(digest_of(buffer_span(&text)), chosen->file.as_read) || counts_files)
        dispute(self, "drivers differ on whether %.*s is %s%s or %s%s", SPAN_ARGS(asked->include->name),
                buffer_text(&chosen->file.name), chosen->file.on_disk ? "" : " in memory", path,
                in_memory ? " in memory" : "");
    else if (chosen->searches)
        follow_rival(self, asked->include->found.index, path, in_memory);
    buffer_free(&text);
}

/* __has_include is true whichever file is found, so only a real include has rivals. */
static bool needs_content(const contest *asked)
{
    return asked->include->found.status == HEADER_FOUND && asked->include->kind != MARK_HAS_INCLUDE;
}

/* True when a header in memory has exactly this path for its name. */
static bool try_memory(checker *self, contest *asked, span folder)
{
    const recipe *owner = self->files->owner;
    const char *path = set_path(self, folder, asked->include->name);
    bool is_named = false;
    for (size_t i = 0; i < owner->num_headers; i++) {
        const clcache_input *header = &owner->headers[i];
        if (!leads_to(path, header->name))
            continue;
        asked->has_candidate = true;
        is_named |= strcmp(path, header->name) == 0;
        size_t index = 0;
        if (!needs_content(asked) ||
            (tree_has_header(self->files, i, &index) && index == asked->include->found.index))
            continue;
        buffer text = {0};
        buffer_add_span(&text, input_text(header));
        weigh_rival(self, asked, header->name, true, text);
    }
    return is_named;
}

/* True when there is such a file. */
static bool try_disk(checker *self, contest *asked, span folder)
{
    const char *path = set_path(self, folder, asked->include->name);
    struct stat status;
    if (stat(path, &status) != 0 || S_ISDIR(status.st_mode))
        return false;
    asked->has_candidate = true;
    if (!needs_content(asked))
        return true;
    size_t index = 0;
    const node *chosen = tree_node(self->files, asked->include->found.index);
    if (!tree_has_file(self->files, &status, &index) || index != asked->include->found.index) {
        buffer text = {0};
        text.failed = file_read(path, RECIPE_MAX_BYTES, &text) != 0;
        weigh_rival(self, asked, path, false, text);
    } else if (chosen->searches && !tree_in_one_folder(span_of(path), buffer_span(&chosen->file.name))) {
        follow_rival(self, index, path, false);
    }
    return true;
}

/* Tries the places that come before the -I folders. True when every driver's search ends there. */
static bool try_nearby(checker *self, contest *asked)
{
    bool in_quotes = asked->include->style == '"';
    bool is_source = asked->from->node == 0 && self->files->is_string;
    if (in_quotes && !is_source) {
        span folder = path_folder(buffer_text(&asked->from->path));
        asked->is_reached |= try_memory(self, asked, folder) && asked->from->in_memory;
        if ((!asked->from->in_memory || self->files->is_string) && try_disk(self, asked, folder) &&
            !asked->from->in_memory)
            return asked->is_reached = true;
    }
    if (try_memory(self, asked, span_of(""))) {
        asked->is_reached |= in_quotes;
        asked->places |= PLACE_MEMORY_IN_BRACKETS;
    }
    if (self->files->is_string && try_disk(self, asked, span_of(".")))
        asked->places |= in_quotes && is_source ? PLACE_WORKDIR_OF_SOURCE : PLACE_WORKDIR;
    return false;
}

static void try_folders(checker *self, contest *asked, size_t skipped)
{
    size_t number = 0;
    for (span rest = self->files->folders, folder; span_split(&rest, '\0', &folder);) {
        if (++number <= skipped)
            continue;
        try_memory(self, asked, folder);
        if (!try_disk(self, asked, folder))
            continue;
        asked->is_reached = true;
        if (!is_system_folder(folder))
            return;
    }
}

static void try_everywhere(checker *self, contest *asked)
{
    const resolved_include *include = asked->include;
    if (include->name.data[0] == '/') {
        try_memory(self, asked, span_of(""));
        asked->is_reached = try_disk(self, asked, span_of(""));
    } else if (include->kind != MARK_INCLUDE_NEXT) {
        if (!try_nearby(self, asked))
            try_folders(self, asked, 0);
    } else {
        /* #include_next goes on from where its own file was found, and a driver may have moved -I. to the
         * front. */
        try_folders(self, asked, tree_node(self->files, include->from)->found_under);
        if (asked->from->is_rival || (self->files->is_string && try_disk(self, asked, span_of("."))))
            dispute(self, "drivers differ on where #include_next looks for %.*s", SPAN_ARGS(include->name));
    }
}

/* Whether our own search has ruled out every rival already, which spares most includes a second search. */
static bool is_settled(const checker *self, const contest *asked)
{
    const search_result *found = &asked->include->found;
    return self->files->owner->num_headers == 0 && !asked->from->is_rival && !found->is_in_workdir &&
           (found->status == HEADER_MISSING ||
            (asked->include->kind != MARK_INCLUDE_NEXT && !is_system_folder(found->folder)));
}

static void check_include(checker *self, const includer *from, const resolved_include *include)
{
    recipe *owner = self->files->owner;
    bool is_found = include->found.status == HEADER_FOUND;
    /* A build that reaches an include that we did not find is left to the driver. A false __has_include
     * stops no build, so it must be checked. */
    if (!is_found && (include->kind != MARK_HAS_INCLUDE || include->found.status != HEADER_MISSING))
        return;
    contest asked = {include, .from = from};
    if (!is_settled(self, &asked)) {
        try_everywhere(self, &asked);
        if (is_found && !asked.is_reached && !asked.places)
            dispute(self, "not every driver finds %.*s from %s", SPAN_ARGS(include->name),
                    buffer_text(&from->path));
        owner->places |= asked.is_reached ? 0 : asked.places;
    }
    if (is_found && matches_any(leading_names, LENGTH(leading_names),
                                path_name(set_path(self, span_of(""), include->name))))
        dispute(self, "the driver may have its own %.*s", SPAN_ARGS(include->name));
    else if (!is_found && from->is_rival && asked.has_candidate)
        dispute(self, "drivers differ on whether there is a %.*s", SPAN_ARGS(include->name));
    else if (!is_found && (asked.has_candidate || driver_may_have(self, include->name)))
        recipe_doubt(owner, RECIPE_OPAQUE, "only the driver can answer __has_include for %.*s",
                     SPAN_ARGS(include->name));
}

/* The first of the includes of this file, or of a later one. */
static const resolved_include *first_include_of(const resolved_include_list *includes, size_t node_index)
{
    const resolved_include *low = includes->items;
    for (size_t count = includes->count; count > 0;) {
        size_t half = count / 2;
        bool is_before = low[half].from < node_index;
        low += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    return low;
}

void rivals_check(tree *files, const resolved_include_list *includes)
{
    checker self = {.files = files};
    EACH (each, *includes) {
        size_t uses = 0;
        self.imports |= each->kind == MARK_IMPORT;
        if (each->found.status != HEADER_FOUND || each->kind == MARK_HAS_INCLUDE)
            continue;
        span content = digest_span(&tree_node(files, each->found.index)->file.as_read);
        table_get(&self.uses, content, &uses);
        table_set(&self.uses, content, uses + 1);
    }
    EACH (each, *includes) {
        const recipe_file *file = &tree_node(files, each->from)->file;
        check_include(
            &self, &(includer){each->from, file->name, .in_memory = !file->on_disk && each->from > 0}, each);
    }
    for (size_t i = 0; i < self.pending.count && !files->owner->dispute.text[0]; i++) {
        includer from = self.pending.items[i]; /* Copied, because the list moves as it grows. */
        const resolved_include *end = first_include_of(includes, from.node + 1);
        for (const resolved_include *each = first_include_of(includes, from.node); each < end; each++)
            check_include(&self, &from, each);
    }
    files->nodes.failed |= self.pending.failed || self.visited.failed || self.uses.failed || self.path.failed;
    EACH (each, self.pending)
        buffer_free(&each->path);
    LIST_FREE(self.pending);
    buffer_free(&self.path);
    table_free(&self.visited);
    table_free(&self.uses);
}
