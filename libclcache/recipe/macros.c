#include "recipe/macros.h"

#include "recipe/lexer.h"

#include <string.h>

/* These limits are far above what any real include needs, and they stop an expansion that never ends. */
enum { MAX_STEPS = 4096, MAX_NESTING = 32, MAX_PARAMETERS = 16, MAX_TOKEN = 4096 };

typedef struct macro {
    span definition; /* what follows the name */
    macro_origin origin;
    bool conflicts;
    bool has_default; /* under #ifndef; it yields to -D, but would apply after an #undef */
    bool has_undef;
} macro;

static macro *find_or_add(macro_set *self, span name)
{
    size_t index = self->macros.count;
    if (table_get(&self->index, name, &index))
        return self->macros.items + index;
    macro *added = PUSH(self->macros);
    if (added)
        table_set(&self->index, name, index);
    return added;
}

void macros_define(macro_set *self, span directive, macro_origin origin)
{
    const char *at = directive.data;
    macro *known = find_or_add(self, next_token(&at).text);
    span definition = {at, directive.size - (size_t)(at - directive.data)};
    if (!known)
        return;
    if (!known->definition.data) {
        known->definition = definition;
        known->origin = origin;
    } else if (known->origin == MACRO_GIVEN && origin == MACRO_DEFAULT) {
        known->has_default = true;
    } else if (!span_equal(known->definition, definition)) {
        known->conflicts = true;
    }
}

void macros_undefine(macro_set *self, span directive)
{
    macro *known = find_or_add(self, next_token(&directive.data).text);
    if (known)
        known->has_undef = true;
}

void macros_free(macro_set *self)
{
    table_free(&self->index);
    LIST_FREE(self->macros);
}

typedef struct {
    const macro_set *set;
    expansion *out;
    LIST(buffer) made;          /* the text of tokens made by # and ## */
    LIST(const macro *) active; /* those being expanded */
    size_t steps;
} expander;

typedef struct {
    span names[MAX_PARAMETERS];
    token_list arguments[MAX_PARAMETERS];
    size_t count;
} call;

static bool expand(expander *self, const token_list *tokens, token_list *out);

static bool emit(expander *self, token_list *tokens, token next)
{
    return ++self->steps < MAX_STEPS && APPEND(*tokens, next);
}

/* Reads a line. Non-ASCII letters, which the lexer passes over as blanks, become tokens of their own. */
static bool tokenize(expander *self, const char *at, token_list *tokens)
{
    for (;;) {
        const char *start = at + strspn(at, " \t");
        const char *end = start;
        while (*end & 0x80)
            end++;
        token next = {TOKEN_OTHER, {start, (size_t)(end - start)}, start != at};
        if (end > start)
            at = end;
        else if ((next = next_token(&at)).kind == TOKEN_END)
            return true;
        if (!emit(self, tokens, next))
            return false;
    }
}

/* Takes over `text`, and reads it as one token. */
static bool make_token(expander *self, buffer text, token *made)
{
    if (text.failed || text.size > MAX_TOKEN || !APPEND(self->made, text)) {
        buffer_free(&text);
        return false;
    }
    const char *at = buffer_text(&text);
    bool spaced = made->spaced;
    *made = next_token(&at);
    made->spaced = spaced;
    return made->text.size == text.size;
}

/* Appends the tokens' text. False if they have spaces or quotes, which preprocessors treat differently. */
static bool spell(const token *tokens, size_t count, buffer *text)
{
    for (size_t i = 0; i < count; i++) {
        if ((i > 0 && tokens[i].spaced) || strchr("\"'\\", tokens[i].text.data[0]))
            return false;
        buffer_add_span(text, tokens[i].text);
    }
    return count > 0;
}

static bool emit_string(expander *self, const token_list *argument, bool spaced, token_list *out)
{
    buffer text = {0};
    buffer_add_text(&text, "\"");
    text.failed |= !spell(argument->items, argument->count, &text);
    buffer_add_text(&text, "\"");
    token string = {.spaced = spaced};
    return make_token(self, text, &string) && emit(self, out, string);
}

/* Joins the token at `index` to the one before it. */
static bool paste(expander *self, token_list *tokens, size_t index)
{
    if (index == 0)
        return false;
    token *right = tokens->items + index;
    buffer text = {0};
    buffer_add_span(&text, right[-1].text);
    buffer_add_span(&text, right->text);
    memmove(right, right + 1, (tokens->count - (index + 1)) * sizeof *right);
    tokens->count--;
    return make_token(self, text, right - 1);
}

static const token_list *argument_for(const call *bound, const token *name, const token *end)
{
    for (size_t i = 0; name < end && i < bound->count; i++)
        if (span_equal(bound->names[i], name->text))
            return &bound->arguments[i];
    return NULL;
}

static bool substitute(expander *self, const token *body, const token *end, const call *bound,
                       token_list *out)
{
    for (const token *at = body; at < end; at++) {
        bool pasted = at->kind == TOKEN_PASTE;
        if (pasted && ++at == end)
            return false;
        size_t first = out->count;
        bool spaced = at->spaced;
        const token_list *argument = argument_for(bound, at, end);
        bool done;
        if (at->kind == TOKEN_HASH)
            done = (argument = argument_for(bound, ++at, end)) && emit_string(self, argument, spaced, out);
        else if (!argument)
            done = emit(self, out, *at);
        else if (pasted || (at + 1 < end && at[1].kind == TOKEN_PASTE))
            done = (self->steps += argument->count) < MAX_STEPS && APPEND_ALL(*out, *argument);
        else
            done = expand(self, argument, out);
        if (!done || out->count == first)
            return false;
        out->items[first].spaced = spaced;
        if (pasted && !paste(self, out, first))
            return false;
    }
    return true;
}

/* Each takes a list in parentheses, and returns what follows it; NULL for a list that we do not follow. */
static const token *read_parameters(const token *at, const token *end, call *bound)
{
    for (at++; at + 1 < end && at->kind == TOKEN_NAME && bound->count < MAX_PARAMETERS; at += 2) {
        bound->names[bound->count++] = at->text;
        if (!span_is(at[1].text, ","))
            return span_is(at[1].text, ")") ? at + 2 : NULL;
    }
    return NULL;
}

static const token *read_arguments(expander *self, const token *at, const token *end, call *bound)
{
    size_t index = 0;
    size_t depth = 1;
    for (at++; at < end && index < bound->count; at++) {
        depth += span_is(at->text, "(");
        depth -= span_is(at->text, ")");
        if (depth == 0)
            return index + 1 == bound->count ? at + 1 : NULL;
        if (depth == 1 && span_is(at->text, ","))
            index++;
        else if (!emit(self, &bound->arguments[index], *at))
            return NULL;
    }
    return NULL;
}

static bool rescan(expander *self, const macro *used, const token_list *tokens, token_list *out)
{
    EACH (outer, self->active)
        if (*outer == used)
            return false;
    size_t depth = self->active.count;
    bool done = depth < MAX_NESTING && APPEND(self->active, used) && expand(self, tokens, out);
    self->active.count = depth;
    return done;
}

/* Replaces the macro whose name is at `at`, and returns what follows its use. */
static const token *replace(expander *self, const macro *used, const token *at, const token *end,
                            token_list *out)
{
    token_list definition = {0};
    token_list replaced = {0};
    call bound = {0};
    bool spaced = at++->spaced;
    size_t first = out->count;
    bool done = tokenize(self, used->definition.data, &definition) && definition.count > 0;
    const token *body = definition.items;
    const token *body_end = done ? body + definition.count : NULL;
    if (done && used->definition.data[0] == '(')
        done = at < end && span_is(at->text, "(") && (body = read_parameters(body, body_end, &bound)) &&
               (at = read_arguments(self, at, end, &bound));
    done = done && substitute(self, body, body_end, &bound, &replaced) &&
           rescan(self, used, &replaced, out) && out->count > first;
    if (done)
        out->items[first].spaced = spaced;
    for (size_t i = 0; i < bound.count; i++)
        LIST_FREE(bound.arguments[i]);
    LIST_FREE(replaced);
    LIST_FREE(definition);
    return done ? at : NULL;
}

/* The name's definition, or NULL. Records what the answer relies on. */
static const macro *consult(expander *self, span name)
{
    size_t index;
    const macro *found = table_get(&self->set->index, name, &index) ? self->set->macros.items + index : NULL;
    if (found && !found->definition.data)
        found = NULL;
    buffer_format(&self->out->condition, " && %sdefined(%.*s)", found ? "" : "!", SPAN_ARGS(name));
    if (found && found->origin != MACRO_GIVEN)
        buffer_format(&self->out->predefined, " || defined(%.*s)", SPAN_ARGS(name));
    return found;
}

static bool expand(expander *self, const token_list *tokens, token_list *out)
{
    if (tokens->count == 0)
        return false;
    const token *end = tokens->items + tokens->count;
    for (const token *at = tokens->items; at < end;) {
        const macro *used = at->kind == TOKEN_NAME ? consult(self, at->text) : NULL;
        if (!used) {
            if (!emit(self, out, *at++))
                return false;
        } else if (used->conflicts || (used->has_default && used->has_undef) ||
                   !(at = replace(self, used, at, end, out))) {
            return false;
        }
    }
    return true;
}

static bool read_header_name(const token *tokens, size_t count, expansion *out)
{
    span first = tokens->text;
    out->style = first.data[0];
    if (count == 1 && tokens->kind == TOKEN_STRING && first.size > 2 && first.data[first.size - 1] == '"')
        return buffer_add(&out->header, first.data + 1, first.size - 2);
    return count > 2 && span_is(first, "<") && span_is(tokens[count - 1].text, ">") && !tokens[1].spaced &&
           !tokens[count - 1].spaced && spell(tokens + 1, count - 2, &out->header);
}

bool macros_expand(const macro_set *self, span operand, expansion *out)
{
    expander state = {self, out, .steps = 0};
    token_list tokens = {0};
    token_list result = {0};
    buffer_add_text(&out->condition, "1");
    bool done = !self->index.failed && !self->macros.failed && tokenize(&state, operand.data, &tokens) &&
                expand(&state, &tokens, &result) && result.count > 0 &&
                read_header_name(result.items, result.count, out) && !out->header.failed &&
                !out->condition.failed && !out->predefined.failed;
    EACH (text, state.made)
        buffer_free(text);
    LIST_FREE(state.made);
    LIST_FREE(state.active);
    LIST_FREE(tokens);
    LIST_FREE(result);
    return done;
}

void expansion_free(expansion *self)
{
    buffer_free(&self->header);
    buffer_free(&self->condition);
    buffer_free(&self->predefined);
}
