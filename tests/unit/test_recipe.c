#include "support.h"

#include "cache/entry.h"
#include "recipe/macros.h"
#include "recipe/traps.h"

#include <string.h>

static recipe resolve(const char *source, const char *options)
{
    const clcache_input headers[] = {{"n.h", .data = "#define N 1\n"}};
    recipe out;
    assert_int_equal(recipe_resolve(&(clcache_request){&(clcache_input){.data = source}, 1, headers, 1,
                                                       .options = options},
                                    NULL, &out, NULL),
                     0);
    return out;
}

static bool same_key(const char *source, const char *options, const char *other_source,
                     const char *other_options)
{
    recipe a = resolve(source, options);
    recipe b = resolve(other_source, other_options);
    bool same = digest_equal(a.digest, b.digest);
    recipe_free(&a);
    recipe_free(&b);
    return same;
}

/* The vectors of docs/format.md. A change here loses every stored entry. */
static void keys_are_fixed(void **state)
{
    (void)state;
    recipe from = resolve("#include \"n.h\"\nkernel void f() {}\n", "-D A=1");
    device_info device = {.digest = digest_of(span_of("device\texample\n"))};
    assert_string_equal(digest_to_hex(from.digest).text, "cfdfdce4cf9ee8879c4bc1f44aa99e70");
    assert_string_equal(digest_to_hex(entry_key(&from, &device)).text, "03e67259689db76612a67910c159b8a4");
    recipe_free(&from);
}

static void options_count_by_meaning(void **state)
{
    (void)state;
    assert_true(same_key("", "  -D A=1\t-I x -w", "", "-DA=1 -w -I\"y z\""));
    assert_false(same_key("", "-DA -UA", "", "-UA -DA"));
    assert_false(same_key("", "-DA=\"1  2\"", "", "-DA=\"1 2\""));
}

static void only_an_unused_pyopencl_constant_is_dropped(void **state)
{
    (void)state;
#define NAME "pyopencl_defeat_cache_0123456789abcdef0123456789abcdef"
    assert_true(same_key("x", "", "x\n\n__constant int " NAME " = 0;", ""));
    assert_false(same_key(NAME, "", NAME "\n\n__constant int " NAME " = 0;", ""));
}

/* Puts a line among others that the scanner skips, `indent` bytes from where it would otherwise start. */
static recipe resolve_among_code(const char *line, int indent)
{
    static const char code[] = "x = some_name (y);\ny = some_name (x);\nx = some_name (y);\n";
    buffer source = {0};
    buffer_format(&source, "%s%*s%s\n%s", code, indent, "", line, code);
    recipe out = resolve(buffer_text(&source), "");
    buffer_free(&source);
    return out;
}

static void a_line_is_seen_wherever_it_lies(void **state)
{
    (void)state;
    static const char *const includes[] = {
        "#include <n.h>", "%:include <n.h>", "?\?=include <n.h>", "#inc\\\nlude <n.h>",
        "#/*\na long line of words alone\nand another one\n*/include <n.h>"};
    static const char *const doubtful[] = {"__TIME__", "__TI\nME__", "\".incbin x\"", "\\u00a0"};
    for (int indent = 0; indent < 40; indent++) {
        for (size_t i = 0; i < LENGTH(includes); i++) {
            recipe found = resolve_among_code(includes[i], indent);
            const buffer *text = &found.units.items->files.items->text;
            static const char rewritten[] = "include \"\0/1\"\nx = ";
            assert_non_null(memmem(text->data, text->size, rewritten, sizeof rewritten - 1));
            recipe_free(&found);
        }
        for (size_t i = 0; i < LENGTH(doubtful); i++) {
            recipe found = resolve_among_code(doubtful[i], indent);
            assert_int_not_equal(found.certainty, RECIPE_KEYED);
            recipe_free(&found);
        }
    }
}

static void doubt_is_noticed(void **state)
{
    (void)state;
    static const struct {
        const char *source;
        const char *options;
        recipe_certainty certainty;
    } cases[] = {
        {"/* __TIME__ */ \"__DATE__\" MY__TIME__ '\"' // __TIME__", "", RECIPE_KEYED},
        {"#ifdef __has_include\n#endif\n#if defined(__has_include)\n#endif\n#define __has_include(x) 0", "",
         RECIPE_KEYED},
        {"__TI\\\nME__", "", RECIPE_VOLATILE},
        {"'\"' __DATE__", "", RECIPE_VOLATILE},
        {"", "-DNOW=__TIME__", RECIPE_VOLATILE},
        {"#define HAS __has_include", "", RECIPE_OPAQUE},
        {"#if __has_include(<stdint.h>)\n#endif", "", RECIPE_OPAQUE},
        {"#warning /*\n#include \"n.h\"\n*/", "", RECIPE_OPAQUE},
        {"#embed \"n.h\"", "", RECIPE_OPAQUE},
        {"asm(\".incbin \\\"n.h\\\"\");", "", RECIPE_OPAQUE},
        {"R\"(/*)\"", "-cl-std=CLC++", RECIPE_OPAQUE},
        {"#pragma mark k/*\n#include \"n.h\"\n*/", "", RECIPE_OPAQUE},
        {"#pragma mark k /* x */\n#pragma unroll /*\n*/", "", RECIPE_KEYED},
        {"#pragma GCC\tdependency \"n.h\"", "", RECIPE_OPAQUE},
        {"_Pragma(\"GCC dependency \\\"n.h\\\"\")", "", RECIPE_OPAQUE},
        {"#pragma clang module import a", "", RECIPE_OPAQUE},
        {"asm(\".INCLUDE\\\"n.h\\\"\");", "", RECIPE_OPAQUE},
        {"#define A \\\n\r1", "", RECIPE_OPAQUE},
        {"#if __has_include(\"stdint.h\")\n#endif", "", RECIPE_OPAQUE},
        {"", "-cl-nv-arch sm_80 -nv-line-info -cl-ext=+a,+b -qcom-enable-large-buffer", RECIPE_KEYED},
        {"", "-cl-nv-arch ../a", RECIPE_OPAQUE},
        {"", "-cl-mad-enable sm_80", RECIPE_OPAQUE},
        {"", "-working-directory=a", RECIPE_OPAQUE},
        {"", "-fno-trigraphs", RECIPE_OPAQUE},
        {"", "-I=a", RECIPE_OPAQUE},
        {"", "-include n.h", RECIPE_OPAQUE},
        {"", "-Wp,-include,n.h", RECIPE_OPAQUE},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        recipe from = resolve(cases[i].source, cases[i].options);
        if (from.certainty != cases[i].certainty)
            fail_msg("case %zu: %s", i, from.doubt.text);
        recipe_free(&from);
    }
}

static void odd_spaces_in_options_are_noticed(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        options_spelling spelling;
    } cases[] = {
        {"  -D  A=\"1\t2\" -I \"a b\" -w ", SPELLING_PLAIN},
        {"-DA=1\r\n", SPELLING_PLAIN},
        {"-DA=1\t-Ia\n-DB", SPELLING_ODD_DEFINITIONS},
        {"-DA=1\n-D B", SPELLING_ODD},
        {"-Ia\n", SPELLING_ODD_DEFINITIONS},
        {"-DA=\"1 -Ia\"", SPELLING_ODD_DEFINITIONS},
        {"-w\n-DA", SPELLING_ODD},
        {"-DA \n-DB", SPELLING_ODD},
        {"\t-DA", SPELLING_ODD},
        {"-DA=\\\"x -Ia -DB=y\\\"", SPELLING_ODD},
        {"-DA=x\\ -Ia", SPELLING_ODD},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        recipe from = resolve("", cases[i].options);
        if (from.spelling != cases[i].spelling)
            fail_msg("case %zu is spelled as %d", i, from.spelling);
        recipe_free(&from);
    }
}

/* The traps get text that no scanner has seen, as they would if it had missed every include. */
static void every_spelling_of_an_include_is_trapped(void **state)
{
    (void)state;
    enum { UNTOUCHED, TRAPPED, REFUSED };
    static const struct {
        const char *text;
        int fate;
    } cases[] = {
        {"#include \"w.h\"", TRAPPED},
        {"x\n \t\f%:\\\n inc?\?/ \nlude<w.h>", TRAPPED},
        {"?\?=/* # */ /*\n*\\\n/ import W", TRAPPED},
        {"/*\n*/ /**/ #include_next <w.h>", TRAPPED},
        {"\\u00a0\xc2\xa0#embed \"w.h\"", TRAPPED},
        {"\"*/ #include\"", REFUSED},
        {"#define S(include) /**/ #include", REFUSED},
        {"#include \"/snapshot/0/1\"", UNTOUCHED},
        {"// #include \"w.h\"", UNTOUCHED},
        {"#define S(include) \\\n#include", UNTOUCHED},
        {"\"a\\\n#include\"", UNTOUCHED},
        {"#includes", UNTOUCHED},
        {"# /* \\u", UNTOUCHED},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        buffer out = {0};
        int fate = !traps_add_text(cases[i].text, "/snapshot", &out) ? REFUSED
                   : traps_were_sprung(buffer_text(&out))            ? TRAPPED
                                                                     : UNTOUCHED;
        if (fate != cases[i].fate)
            fail_msg("case %zu has the fate %d", i, fate);
        if (fate == UNTOUCHED)
            assert_string_equal(buffer_text(&out), cases[i].text);
        buffer_free(&out);
    }
}

static void macros_expand_only_where_it_is_certain(void **state)
{
    (void)state;
    static const char *const definitions[] = {
        "S(x) #x",
        "X(x) S(x)",
        "J(a,b) a##b",
        "DIR /opt/clé-1.2",
        "NAME \"a.h\"",
        "TWO 1",
        "TWO 2",
        "SELF SELF",
        "EMPTY",
        "MANY(...) __VA_ARGS__",
        "B0 b b",
        "B1 B0 B0 B0 B0",
        "B2 B1 B1 B1 B1 B1 B1 B1 B1",
        "B3 B2 B2 B2 B2 B2 B2 B2 B2 B2 B2 B2",
    };
    static const char *const cases[][2] = {
        {"NAME", "a.h"},
        {"X(DIR/a.h)", "/opt/clé-1.2/a.h"},
        {"S(DIR/a.h)", "DIR/a.h"},
        {"J(NA,ME)", "a.h"},
        {"<J(a,1).h>", "a1.h"},
        {"X(TWO.h)"},
        {"X(SELF)"},
        {"X(a b)"},
        {"X(EMPTY)"},
        {"MANY(NAME)"},
        {"X(B3)"},
        {"X(NAME)"},
        {"X(a"},
        {"J(a)"},
        {"unknown"},
        {""},
    };
    macro_set set = {0};
    for (size_t i = 0; i < LENGTH(definitions); i++)
        macros_define(&set, span_of(definitions[i]), MACRO_DEFINED);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        expansion out = {0};
        bool certain = macros_expand(&set, span_of(cases[i][0]), &out);
        assert_string_equal(certain ? buffer_text(&out.header) : "uncertain",
                            cases[i][1] ? cases[i][1] : "uncertain");
        expansion_free(&out);
    }
    macros_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_fixed),
        cmocka_unit_test(options_count_by_meaning),
        cmocka_unit_test(only_an_unused_pyopencl_constant_is_dropped),
        cmocka_unit_test(a_line_is_seen_wherever_it_lies),
        cmocka_unit_test(doubt_is_noticed),
        cmocka_unit_test(odd_spaces_in_options_are_noticed),
        cmocka_unit_test(every_spelling_of_an_include_is_trapped),
        cmocka_unit_test(macros_expand_only_where_it_is_certain),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
