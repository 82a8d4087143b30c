#include "recipe/scan.h"

#include "recipe/lexer.h"

#include <string.h>
#include <strings.h>

const special_name special_names[] = {
    {"__TIME__", RECIPE_VOLATILE},
    {"__DATE__", RECIPE_VOLATILE},
    {"__TIMESTAMP__", RECIPE_OPAQUE},
    {"__BASE_FILE__", RECIPE_OPAQUE},
    {"__INCLUDE_LEVEL__", RECIPE_OPAQUE},
    {"__has_include", RECIPE_OPAQUE},
    {"__has_include_next", RECIPE_OPAQUE},
    {"__has_embed", RECIPE_OPAQUE},
    {"__FILE__", RECIPE_KEYED},
    {"__FILE_NAME__", RECIPE_KEYED},
    {"__builtin_FILE", RECIPE_KEYED},
    {"__builtin_FILE_NAME", RECIPE_KEYED},
    {"__builtin_source_location", RECIPE_KEYED},
    {0},
};

typedef struct {
    const char *name;
    recipe *owner;
    scan_totals *totals;
    scan *out;
    span tested; /* the name in the #ifndef just before, if that was the last directive */
} scanner;

static void give_up(scanner *self, const char *what)
{
    recipe_doubt(self->owner, RECIPE_OPAQUE, "%s has %s", self->name, what);
}

static void add_mark(scanner *self, mark found, const char *start, const char *end)
{
    found.start = spliced_original_offset(&self->out->spliced, start);
    found.end = spliced_original_offset(&self->out->spliced, end);
    APPEND(self->out->marks, found);
}

static void use_special_name(size_t index, const char *user, recipe *owner, scan_totals *totals)
{
    totals->uses_names |= special_names[index].certainty == RECIPE_KEYED;
    recipe_doubt(owner, special_names[index].certainty, "%s uses %s", user, special_names[index].name);
}

static void see_name(scanner *self, span name)
{
    /* A piece that starts a special name starts with an underscore, and one that ends a macro such as
     * __TIME__ ends with one. The traps catch what ## makes of other pieces. */
    if (name.data[0] != '_' && name.data[name.size - 1] != '_')
        return;
    /* Such a name is surely meant to become __has_include, whatever ## joins it to. */
    if (name.size >= strlen("__ha") && name.size < strlen("__has_include") &&
        memcmp(name.data, "__has_include", name.size) == 0)
        give_up(self, "the start of __has_include, which ## could complete");
    for (size_t i = 0; special_names[i].name; i++) {
        span special = span_of(special_names[i].name);
        if (span_equal(name, special))
            use_special_name(i, self->name, self->owner, self->totals);
        if (name.size >= special.size)
            continue;
        if (span_equal(name, (span){special.data, name.size}))
            self->totals->heads[i] |= 1U << name.size;
        if (span_equal(name, span_from(special, special.size - name.size)))
            self->totals->tails[i] |= 1U << (special.size - name.size);
    }
}

/* An assembler reads its directives in either case. */
static bool has_assembly_directive(span literal, const char *directive)
{
    size_t size = strlen(directive);
    for (size_t i = 0; i + size < literal.size; i++)
        if (literal.data[i] == '.' && strncasecmp(literal.data + i, directive, size) == 0 &&
            !is_name_char(literal.data[i + size]))
            return true;
    return false;
}

static const char *see_literal(scanner *self, const char *at)
{
    const char *end = skip_literal(at);
    span literal = {at, (size_t)(end - at)};
    if (has_assembly_directive(literal, ".incbin") || has_assembly_directive(literal, ".include"))
        give_up(self, "assembly that reads a file");
    /* The literal may be the operand of _Pragma. */
    self->out->has_once |= span_is(literal, "\"once\"");
    if (span_contains(literal, "GCC dependency") || span_contains(literal, "clang dependency"))
        give_up(self, "#pragma dependency, which looks at a file's time");
    bool prefixed = at > self->out->spliced.text.data && is_name_char(at[-1]);
    if (self->totals->is_cplusplus && prefixed && (*at == '\'' || at[-1] == 'R'))
        give_up(self, "a raw string or a digit separator");
    return end;
}

/* Scans to the end of the line, and stops only where a comment, a literal or a special name can be. */
static const char *scan_rest(scanner *self, const char *at)
{
    static const bool stops[256] = {
        [0] = true, ['\n'] = true, ['/'] = true, ['"'] = true, ['\''] = true, ['_'] = true};
    for (const char *first = at;;) {
        while (!stops[(unsigned char)*at])
            at++;
        if (!*at || *at == '\n')
            return at;
        if (*at == '/') {
            const char *end = skip_blanks(at);
            at = end == at ? at + 1 : end;
        } else if (*at == '_' && at > first && is_name_char(at[-1]) && is_name_char(at[1])) {
            at++;
        } else if (*at == '_') {
            const char *start = at;
            while (start > first && is_name_char(start[-1]))
                start--;
            while (is_name_char(*at))
                at++;
            see_name(self, (span){start, (size_t)(at - start)});
        } else {
            at = see_literal(self, at);
        }
    }
}

/* Reads "name" or <name>; NULL when neither is here. */
static const char *read_header_name(scanner *self, const char *at, mark *found)
{
    if (*at != '"' && *at != '<')
        return NULL;
    const char *end = *at == '"' ? skip_literal(at) - 1 : at + strcspn(at, ">\n");
    if (end == at || *end != (*at == '"' ? '"' : '>'))
        return NULL;
    found->style = *at;
    found->operand = (span){at + 1, (size_t)(end - at - 1)};
    /* In a skipped branch, the text between < and > is read as tokens, so it can start a comment. */
    bool hides_rest = span_contains(found->operand, "//") || span_contains(found->operand, "'") ||
                      span_contains(found->operand, "\"");
    if (*at == '<' && span_contains(hides_rest ? (span){at, strcspn(at, "\n")} : found->operand, "/*"))
        give_up(
            self,
            "\"/*\" by a header's name, where it counts in a skipped branch or outside one, but not in both");
    return end + 1;
}

static const char *scan_include(scanner *self, mark_kind kind, const char *directive, const char *at)
{
    mark found = {.kind = kind};
    const char *end = read_header_name(self, skip_blanks(at), &found);
    if (!end) {
        end = scan_rest(self, at);
        found.operand = (span){at, (size_t)(end - at)};
    }
    add_mark(self, found, directive, end);
    return end;
}

static const char *scan_definition(scanner *self, mark_kind kind, span tested, const char *at)
{
    const char *start = at;
    token name = next_token(&at);
    const char *end = scan_rest(self, at);
    mark found = {kind, .is_default = span_equal(name.text, tested),
                  .operand = {start, (size_t)(end - start)}};
    add_mark(self, found, start, end);
    return end;
}

/* Scans the condition of #if or #elif. Only here can we answer __has_include; anywhere else it makes the
 * recipe opaque. */
static const char *scan_condition(scanner *self, const char *at)
{
    token last = {0};
    token before_last = {0};
    for (token next; (next = next_token(&at)).kind != TOKEN_END; before_last = last, last = next) {
        if (span_is(last.text, "defined") ||
            (span_is(before_last.text, "defined") && span_is(last.text, "(")))
            continue;
        mark found = {.kind = MARK_HAS_INCLUDE};
        const char *open = skip_blanks(at);
        if (span_is(next.text, "__has_include") && *open == '(') {
            const char *start = skip_blanks(open + 1);
            const char *end = read_header_name(self, start, &found);
            if (end) {
                add_mark(self, found, start, end);
                at = end;
                continue;
            }
        }
        if (next.kind == TOKEN_NAME)
            see_name(self, next.text);
    }
    return at;
}

/* The name of "#if !defined(NAME)", or nothing. */
static span name_tested_by_if(const char *at)
{
    if (!span_is(next_token(&at).text, "!") || !span_is(next_token(&at).text, "defined"))
        return span_of("");
    token name = next_token(&at);
    if (span_is(name.text, "(")) {
        name = next_token(&at);
        next_token(&at);
    }
    return next_token(&at).kind == TOKEN_END ? name.text : span_of("");
}

/* True for a pragma that every Clang reads as tokens. Others, such as `mark`, take the rest of the line as it
 * is. */
static bool see_pragma(scanner *self, const char *at)
{
    static const char *const usual[] = {"OPENCL", "STDC", "unroll", "nounroll",
                                        "once",   "pack", "loop",   "diagnostic"};
    span name = next_token(&at).text;
    if (span_is(name, "GCC") || span_is(name, "clang"))
        name = next_token(&at).text;
    else
        self->out->has_once |= span_is(name, "once");
    if (span_is(name, "dependency"))
        give_up(self, "#pragma dependency, which looks at a file's time");
    if (span_is(name, "module") || span_is(name, "include_alias"))
        give_up(self, "a #pragma that changes which files are read");
    for (size_t i = 0; i < LENGTH(usual); i++)
        if (span_is(name, usual[i]))
            return true;
    return false;
}

/* Some versions of Clang take \u00a0 and its kin for a space, and others do not. */
static void see_escape(scanner *self, const char *at)
{
    if (at[0] == '\\' && (at[1] == 'u' || at[1] == 'U' || at[1] == 'N'))
        give_up(self, "a universal character name where a directive could start");
}

static const char *scan_directive(scanner *self, const char *at)
{
    static const char *const includes[] = {
        [MARK_INCLUDE] = "include", [MARK_INCLUDE_NEXT] = "include_next", [MARK_IMPORT] = "import"};
    span tested = self->tested;
    self->tested = span_of("");
    span name = next_token(&at).text;
    see_escape(self, name.data);
    for (size_t kind = 0; kind < LENGTH(includes); kind++)
        if (span_is(name, includes[kind]))
            return scan_include(self, (mark_kind)kind, name.data, at);
    if (span_is(name, "define") || span_is(name, "undef"))
        return scan_definition(self, span_is(name, "define") ? MARK_DEFINE : MARK_UNDEF, tested, at);
    if (span_is(name, "if"))
        self->tested = name_tested_by_if(at);
    if (span_is(name, "if") || span_is(name, "elif"))
        return scan_condition(self, at);
    if (span_is(name, "ifndef"))
        self->tested = next_token(&at).text;
    else if (span_is(name, "ifdef"))
        next_token(&at);
    else if (span_is(name, "embed") || span_is(name, "__include_macros"))
        give_up(self, "a directive that reads a file, other than #include");

    bool is_raw = span_is(name, "warning") || span_is(name, "error") ||
                  (span_is(name, "pragma") && !see_pragma(self, at));
    const char *end = scan_rest(self, at);
    if (is_raw && memchr(at, '\n', (size_t)(end - at)))
        give_up(self, "a comment that starts in #warning, #error or a #pragma, where it may count only in a "
                      "skipped branch");
    return end;
}

void scan_text(span text, const char *name, recipe *owner, scan_totals *totals, scan *out)
{
    scanner self = {name, owner, totals, out, .tested = span_of("")};
    splice_text(text, &out->spliced);
    if (out->spliced.has_trigraph && totals->is_cplusplus)
        give_up(&self, "a trigraph, which versions of C++ read differently");
    for (const char *at = out->spliced.text.failed ? "" : out->spliced.text.data; *at; at += *at == '\n') {
        at = skip_blanks(at);
        see_escape(&self, at);
        if ((*at == '#' || *at == '%') && next_token(&at).kind == TOKEN_HASH)
            at = scan_directive(&self, at);
        at = scan_rest(&self, at);
    }
}

void scan_free(scan *self)
{
    spliced_free(&self->spliced);
    LIST_FREE(self->marks);
}

void scan_conclude(recipe *owner, scan_totals *totals)
{
    _Static_assert(LENGTH(special_names) <= LENGTH(totals->heads), "a mask for each special name");
    for (size_t i = 0; special_names[i].name; i++)
        if (totals->heads[i] & totals->tails[i])
            use_special_name(i, "the source, if ## joins two of its names,", owner, totals);
}
