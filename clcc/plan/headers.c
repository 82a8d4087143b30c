#include "plan/headers.h"

#include "base/file.h"
#include "cli/command.h"
#include "plan/identity.h"
#include "recipe/lexer.h"
#include "recipe/options.h"
#include "recipe/text.h"

#include <string.h>

/* A later verdict in this list overrides an earlier one. */
typedef enum { UNDECIDED, INCLUDED, HAS_KERNEL } verdict;

/* One #define. */
typedef struct {
    const char *body;
    size_t previous; /* the 1-based number of the previous definition of this name, or 0 */
} definition;

/* Searches code for the `kernel` keyword, and then the body of every macro that the code uses. */
typedef struct {
    table by_name; /* maps a macro's name to the 1-based number of its last definition; 0 once searched */
    LIST(definition) definitions;
    string_list pending; /* bodies still to read */
} macro_search;

/* Appends text in the form that the lexer needs: with continued lines joined, and without the NULs that mark
 * a rewritten #include. */
static void add_spliced(buffer *out, span text)
{
    size_t kept = out->size;
    must(buffer_add(out, text.data, text.size));
    for (size_t i = kept; i < out->size; i++) {
        if (out->data[i] == '\\' && out->data[i + 1] == '\n')
            i++;
        else if (out->data[i])
            out->data[kept++] = out->data[i];
    }
    buffer_truncate(out, kept);
    buffer_add_text(out, "\n");
}

static const char *next_line(const char *at)
{
    while (next_token(&at).kind != TOKEN_END) {
    }
    return at + (*at == '\n');
}

static bool line_has_keyword(macro_search *self, const char *at)
{
    for (token word; (word = next_token(&at)).kind != TOKEN_END;) {
        if (word.kind != TOKEN_NAME)
            continue;
        if (span_is(word.text, "kernel") || span_is(word.text, "__kernel") ||
            span_is(word.text, "kernel_exec") || span_is(word.text, "__kernel_exec"))
            return true;
        size_t number = 0;
        if (table_get(&self->by_name, word.text, &number))
            table_set(&self->by_name, word.text, 0);
        for (const definition *all = self->definitions.items; all && number > 0;
             number = all[number - 1].previous)
            must(APPEND(self->pending, all[number - 1].body));
    }
    return false;
}

static void learn_macros(macro_search *self, const char *text)
{
    for (const char *line = text; *line; line = next_line(line)) {
        const char *at = line;
        if (next_token(&at).kind != TOKEN_HASH || !span_is(next_token(&at).text, "define"))
            continue;
        span name = next_token(&at).text;
        definition added = {at, 0};
        table_get(&self->by_name, name, &added.previous);
        must(APPEND(self->definitions, added));
        table_set(&self->by_name, name, self->definitions.count);
    }
}

/* `macros` is text with the #define lines that the code may use. No #if is evaluated, so a kernel in any
 * branch counts. */
static bool has_kernel(span code, const char *macros)
{
    macro_search search = {0};
    buffer spliced = {0};
    add_spliced(&spliced, code);
    learn_macros(&search, macros);
    bool found = false;
    for (const char *line = buffer_text(&spliced); *line && !found; line = next_line(line)) {
        const char *at = line;
        found = next_token(&at).kind != TOKEN_HASH && line_has_keyword(&search, line);
    }
    for (size_t i = 0; i < search.pending.count && !found; i++)
        found = line_has_keyword(&search, search.pending.items[i]);
    buffer_free(&spliced);
    LIST_FREE(search.definitions);
    LIST_FREE(search.pending);
    table_free(&search.by_name);
    return found;
}

static bool has_kernel_through_macros(const recipe_unit *unit)
{
    buffer macros = {0};
    span options = buffer_span(&unit->options);
    for (span word; options_next(&options, &word);)
        if (span_starts_with(word, "-D"))
            buffer_format(&macros, "#define %.*s\n", SPAN_ARGS(span_from(word, 2)));
    add_spliced(&macros, buffer_span(&unit->prelude));
    EACH (file, unit->files)
        add_spliced(&macros, buffer_span(&file->text));
    bool found = has_kernel(buffer_span(&unit->files.items[0].text), buffer_text(&macros));
    buffer_free(&macros);
    return found;
}

static bool identify(const char *path, file_identity *out)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *out = identity_of(&status);
    return true;
}

bool headers_consider(header_search *self, const char *path)
{
    buffer text = {0};
    file_identity identity;
    bool is_text = !file_read(path, RECIPE_MAX_BYTES, &text) && !text_problem(buffer_span(&text));
    text_normalize(&text);
    bool is_candidate = is_text && !has_kernel(buffer_span(&text), "") && identify(path, &identity);
    buffer_free(&text);
    if (is_candidate && !table_get(&self->candidates, identity_span(&identity), NULL)) {
        table_set(&self->candidates, identity_span(&identity), UNDECIDED);
        self->undecided++;
    }
    return is_candidate;
}

static void decide(header_search *self, const file_identity *identity, verdict found)
{
    size_t known;
    if (!table_get(&self->candidates, identity_span(identity), &known) || known >= found)
        return;
    self->undecided -= known == UNDECIDED;
    table_set(&self->candidates, identity_span(identity), found);
}

static void learn_unit(header_search *self, const recipe_unit *unit)
{
    const recipe_file *root = unit->files.items;
    file_identity own;
    if (unit->files.count == 0 || unit->is_spirv || !identify(buffer_text(&root->name), &own))
        return;
    if (table_get(&self->candidates, identity_span(&own), NULL) && has_kernel_through_macros(unit))
        decide(self, &own, HAS_KERNEL);
    EACH (file, unit->files) {
        file_identity other;
        if (file->on_disk && identify(buffer_text(&file->name), &other) &&
            !span_equal(identity_span(&other), identity_span(&own)))
            decide(self, &other, INCLUDED);
    }
}

void headers_learn(header_search *self, const recipe *from)
{
    EACH (unit, from->units)
        learn_unit(self, unit);
}

bool headers_has(const header_search *self, const char *path)
{
    file_identity identity;
    size_t known;
    return identify(path, &identity) && table_get(&self->candidates, identity_span(&identity), &known) &&
           known == INCLUDED;
}

void headers_free(header_search *self)
{
    table_free(&self->candidates);
}
