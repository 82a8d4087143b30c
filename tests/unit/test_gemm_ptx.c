/* Turning on the instructions of sm_90a in PTX. */
#include "driver/nvidia/ptx.h"
#include "support.h"

#define BODY "\tmov.u32 %r1, 0;\n// clcache sm_90a: mov.u32 %r1, 1;\n// inline asm\n"

static void marked_comments_become_code(void **state)
{
    (void)state;
    buffer out = {0};
    assert_true(ptx_for_sm_90a(span_of(".version 9.0\n.target sm_90, texmode_independent\n" BODY "}"), &out));
    assert_string_equal(buffer_text(&out), ".version 9.0\n.target sm_90a, texmode_independent\n"
                                           "\tmov.u32 %r1, 0;\nmov.u32 %r1, 1;\n// inline asm\n}\n");
    buffer_free(&out);
}

static void other_text_is_left_alone(void **state)
{
    (void)state;
    const char *const others[] = {"",
                                  ".target sm_90\n\tmov.u32 %r1, 0;\n",
                                  ".target sm_90\n.file 1 \"// clcache sm_90a: \"\n",
                                  ".target sm_80\n" BODY,
                                  ".target sm_900\n" BODY,
                                  ".target sm_100, texmode_independent\n" BODY,
                                  BODY};
    for (size_t i = 0; i < LENGTH(others); i++) {
        buffer out = {0};
        assert_false(ptx_for_sm_90a(span_of(others[i]), &out));
        assert_int_equal(out.size, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marked_comments_become_code),
        cmocka_unit_test(other_text_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
