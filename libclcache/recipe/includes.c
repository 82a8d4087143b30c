#include "recipe/includes.h"

#include "recipe/macros.h"
#include "recipe/rivals.h"

#include <string.h>

/* What becomes of one include. */
typedef struct {
    size_t from;
    mark include;
    resolved_include resolved; /* its name is empty until there was a search */
    buffer computed_name;
    buffer replacement;
    buffer guard; /* for a computed include: the text of the file that tests the expansion */
    buffer predefined;
} rewrite;

typedef struct {
    tree *files;
    LIST(rewrite) rewrites; /* in the order of files, and within a file in the order of its text */
    size_list computed;     /* the indexes of those that macros compute */
    macro_set macros;
    size_t followed; /* files whose literal includes are done */
    size_t learnt;   /* files whose macros are in the set */
} follower;

static void add_path(buffer *out, const char *prefix, span name)
{
    buffer_add(out, "\"\0/", 3);
    buffer_format(out, "%s%.*s\"", prefix, SPAN_ARGS(name));
}

static void add_numbered_path(buffer *out, size_t index)
{
    buffer_add(out, "\"\0/", 3);
    buffer_format(out, "%zu\"", index);
}

static void add_unknown_include(buffer *out)
{
    buffer_add_text(out, "include ");
    add_path(out, UNKNOWN_FILE, span_of(""));
}

/* Searches for the header, and appends the include's replacement: a directive without its '#', or the operand
 * of __has_include. */
static resolved_include resolve(tree *files, size_t from, const mark *include, buffer *out)
{
    reason why;
    search_result found = tree_find(files, from, include, &why);
    header_status status = found.status;
    bool is_test = include->kind == MARK_HAS_INCLUDE;
    if (status == HEADER_MISSING && span_contains(include->operand, "\""))
        status = HEADER_UNKNOWN;
    /* A false __has_include stops no build, so we would never learn that the driver has such a header itself.
     */
    if (is_test && status != HEADER_FOUND && (status != HEADER_MISSING || include->style == '<'))
        recipe_doubt(files->owner, RECIPE_OPAQUE, "only the driver can answer __has_include for %.*s",
                     SPAN_ARGS(include->operand));

    if (status == HEADER_UNKNOWN) {
        add_unknown_include(out);
    } else if (status == HEADER_BROKEN) {
        buffer_add_text(out, "error ");
        for (const char *c = why.text; *c; c++)
            buffer_add(out, (unsigned char)*c < ' ' || *c == '*' || *c == '\\' ? "_" : c, 1);
    } else {
        buffer_add_text(out, is_test ? "" : include->kind == MARK_IMPORT ? "import " : "include ");
        if (status == HEADER_FOUND)
            add_numbered_path(out, found.index);
        else
            add_path(out, MISSING_FOLDER, include->operand);
    }
    return (resolved_include){from, include->kind, include->style, include->operand, found};
}

static void follow_literal_includes(follower *self)
{
    for (; self->followed < self->files->nodes.count; self->followed++) {
        /* Copied, because the nodes move as headers are found. */
        mark_list marks = self->files->nodes.items[self->followed].scan.marks;
        EACH (found, marks) {
            size_t index = self->rewrites.count;
            rewrite *added = found->kind <= MARK_HAS_INCLUDE ? PUSH(self->rewrites) : NULL;
            if (!added)
                continue;
            *added = (rewrite){self->followed, .include = *found};
            if (found->style)
                added->resolved = resolve(self->files, self->followed, found, &added->replacement);
            else
                APPEND(self->computed, index);
        }
    }
}

static void learn_macros(follower *self, const scan *scanned, bool given)
{
    EACH (found, scanned->marks) {
        if (found->kind == MARK_DEFINE)
            macros_define(&self->macros, found->operand,
                          given               ? MACRO_GIVEN
                          : found->is_default ? MACRO_DEFAULT
                                              : MACRO_DEFINED);
        else if (found->kind == MARK_UNDEF)
            macros_undefine(&self->macros, found->operand);
    }
}

/* Expands a computed include, and writes its guard: an #if that has the driver confirm the expansion. The
 * guard is a file of its own, since added lines would change the numbers of those after them. */
static void compute_include(follower *self, rewrite *target)
{
    buffer_truncate(&target->guard, 0);
    buffer_truncate(&target->predefined, 0);
    buffer_free(&target->computed_name);
    target->resolved = (resolved_include){0};
    expansion expanded = {0};
    if (macros_expand(&self->macros, target->include.operand, &expanded)) {
        target->computed_name = expanded.header;
        expanded.header = (buffer){0};
        mark literal = {target->include.kind, expanded.style, .operand = buffer_span(&target->computed_name)};
        buffer_format(&target->guard, "#if %s\n#", buffer_text(&expanded.condition));
        target->resolved = resolve(self->files, target->from, &literal, &target->guard);
        buffer_add_text(&target->guard, "\n#else\n#");
        add_unknown_include(&target->guard);
        buffer_add_text(&target->guard, "\n#endif\n");
        buffer_add_span(&target->predefined, buffer_span(&expanded.predefined));
    }
    expansion_free(&expanded);
}

/* A header that a macro names can define macros in its turn. The last round finds no new file, so it has seen
 * every definition, and its answers stand. */
static void follow_all(follower *self, const scan *given)
{
    follow_literal_includes(self);
    if (self->computed.count == 0)
        return;
    learn_macros(self, given, true);
    for (size_t round = 0; self->learnt < self->followed; round++) {
        if (round == RECIPE_MAX_DEPTH) {
            reason_set(&self->files->excess, "computed includes depend on one another more than %d deep",
                       RECIPE_MAX_DEPTH);
            return;
        }
        for (; self->learnt < self->followed; self->learnt++)
            learn_macros(self, &self->files->nodes.items[self->learnt].scan, false);
        EACH (index, self->computed)
            compute_include(self, self->rewrites.items + *index);
        follow_literal_includes(self);
    }
}

static void add_guards(follower *self, recipe_unit *unit)
{
    buffer predefined = {0};
    EACH (index, self->computed) {
        rewrite *target = self->rewrites.items + *index;
        size_t number = unit->files.count;
        recipe_file *guard = target->guard.size > 0 ? PUSH(unit->files) : NULL;
        if (!guard) {
            add_unknown_include(&target->replacement);
            continue;
        }
        guard->text = target->guard;
        target->guard = (buffer){0};
        buffer_add_text(&target->replacement, "include ");
        add_numbered_path(&target->replacement, number);
        buffer_add_span(&predefined, buffer_span(&target->predefined));
        predefined.failed |= target->predefined.failed;
    }
    if (predefined.size > 0) {
        buffer_format(&unit->prelude, "#if 0%s\n#", buffer_text(&predefined));
        add_unknown_include(&unit->prelude);
        buffer_add_text(&unit->prelude, "\n#endif\n");
    }
    unit->prelude.failed |= predefined.failed;
    buffer_free(&predefined);
}

/* Applies the rewrites of one file, and returns the first of the next. */
static const rewrite *apply(const rewrite *next, const rewrite *end, buffer *text)
{
    buffer out = {0};
    size_t copied = 0;
    for (size_t from = next->from; next < end && next->from == from; next++) {
        buffer_add(&out, text->data + copied, next->include.start - copied);
        /* A directive of several lines keeps its line breaks, escaped, so that line numbers stay right. */
        for (copied = next->include.start; copied < next->include.end; copied++)
            if (text->data[copied] == '\n')
                buffer_add_text(&out, "\\\n");
        buffer_add_span(&out, buffer_span(&next->replacement));
        out.failed |= next->replacement.failed;
    }
    /* Includes usually come first, so the bulk of the text is moved in place, which needs no new memory. */
    size_t rest = text->size - copied;
    text->failed |= out.failed;
    if (buffer_extend(text, out.size > copied ? out.size - copied : 0)) {
        memmove(text->data + out.size, text->data + copied, rest);
        memcpy(text->data, buffer_text(&out), out.size);
        buffer_truncate(text, out.size + rest);
    }
    buffer_free(&out);
    return next;
}

static void check_rivals(const follower *self)
{
    resolved_include_list includes = {0};
    EACH (each, self->rewrites)
        if (each->resolved.name.size > 0)
            APPEND(includes, each->resolved);
    rivals_check(self->files, &includes);
    self->files->nodes.failed |= includes.failed;
    LIST_FREE(includes);
}

void includes_follow(tree *files, span given, recipe_unit *unit)
{
    follower self = {.files = files};
    scan given_scan = {0};
    scan_text(given, "an option", files->owner, &files->totals, &given_scan);
    follow_all(&self, &given_scan);
    scan_conclude(files->owner, &files->totals);
    if (!files->embedded) /* No driver searches for the headers of such a source. */
        check_rivals(&self);

    EACH (each, files->nodes)
        if (APPEND(unit->files, each->file))
            each->file = (recipe_file){0};
    add_guards(&self, unit);
    unit->files.failed |= files->nodes.failed || self.rewrites.failed || self.computed.failed ||
                          given_scan.marks.failed || given_scan.spliced.text.failed;
    if (self.rewrites.count > 0 && !unit->files.failed) {
        const rewrite *end = self.rewrites.items + self.rewrites.count;
        for (const rewrite *next = self.rewrites.items; next < end;)
            next = apply(next, end, &unit->files.items[next->from].text);
    }

    EACH (each, self.rewrites) {
        buffer_free(&each->computed_name);
        buffer_free(&each->replacement);
        buffer_free(&each->guard);
        buffer_free(&each->predefined);
    }
    LIST_FREE(self.rewrites);
    LIST_FREE(self.computed);
    macros_free(&self.macros);
    scan_free(&given_scan);
}
