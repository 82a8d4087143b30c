/* Seeded random input for each parser, with what must hold of the result. Most telling under the sanitizers.
 * CLCC_SEED and CLCC_STEPS make other and longer runs. */
#include "support.h"

#include "cache/entry.h"
#include "cli/build_log.h"
#include "driver/image.h"
#include "driver/pocl/archive.h"
#include "recipe/snapshot.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

static uint64_t seed = 1;
static size_t steps = 20000;

/* Pieces of a grammar, which reach further than random bytes. */
static void babble(buffer *out, const char *pieces)
{
    span_list list = {0};
    for (span rest = span_of(pieces), piece; span_split(&rest, '|', &piece);)
        APPEND(list, piece);
    for (uint32_t count = random_below(&seed, 40); list.items && count > 0; count--)
        buffer_add_span(out, list.items[random_below(&seed, (uint32_t)list.count)]);
    LIST_FREE(list);
}

/* A damaged copy in a block of exactly its size, so that an overrun is seen. */
static span mutate(span sound)
{
    size_t size = random_below(&seed, 4) ? sound.size : random_below(&seed, (uint32_t)sound.size);
    char *copy = malloc(size ? size : 1);
    if (!copy)
        abort();
    memcpy(copy, sound.data, size);
    for (uint32_t count = random_below(&seed, 4); size > 0 && count > 0; count--)
        copy[random_below(&seed, (uint32_t)size)] =
            (char)(random_below(&seed, 2) ? random_below(&seed, 256) : 255);
    return (span){copy, size};
}

static size_t count_lines(span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\n';
    return count;
}

static void round_trip(const recipe *from)
{
    buffer bytes = {0};
    recipe copy;
    put_recipe(&bytes, from, true);
    assert_true(take_recipe(&(reader){buffer_span(&bytes), false}, &copy));
    assert_true(digest_equal(copy.digest, from->digest));
    recipe_free(&copy);
    span damaged = mutate(buffer_span(&bytes));
    take_recipe(&(reader){damaged, false}, &copy);
    recipe_free(&copy);
    free((char *)damaged.data);
    buffer_free(&bytes);
}

static void rewriting_includes_keeps_every_line(void **state)
{
    (void)state;
    static const char pieces[] = "\n|\n|\n#include |\n#include A|\n#include B(|\n#define A |\n#define B(x) "
                                 "|\n#define C(x,y) |\n#undef A|"
                                 "\n#ifndef A|\n#if |\n#import|\n#include_next "
                                 "|__has_include(|defined|\"h\"|<h>|\"|'|<|>|(|)|,|#|##|%:|?\?=|"
                                 "?\?/|\\\n|\\|/*|*/|//| |A|B(|C(|x|y|h|1e+|.|__FILE__|_|\xC3\xA9";
    for (size_t i = 0; i < steps; i++) {
        buffer texts[3] = {{0}};
        babble(&texts[0], pieces);
        babble(&texts[1], pieces);
        babble(&texts[2], "-D|-D |-U|-I| |A|B(x)|=|#x|\"|\\\"|h|\n|-cl-std=CLC++");
        buffer_add_text(&texts[0], "\n");
        clcache_input source = {.data = buffer_text(&texts[0])};
        clcache_input header = {"h", .data = buffer_text(&texts[1])};
        recipe from;
        assert_int_equal(
            recipe_resolve(&(clcache_request){&source, 1, &header, 1, .options = buffer_text(&texts[2])},
                           NULL, &from, NULL),
            0);
        span rewritten = buffer_span(&from.units.items[0].files.items[0].text);
        assert_int_equal(count_lines(rewritten), count_lines(buffer_span(&texts[0])));
        round_trip(&from);
        recipe_free(&from);
        for (size_t j = 0; j < LENGTH(texts); j++)
            buffer_free(&texts[j]);
    }
}

static void logs_give_messages_from_within_themselves(void **state)
{
    (void)state;
    for (size_t i = 0; i < steps; i++) {
        buffer log = {0};
        buffer named = {0};
        babble(&log, "\n|error: |warning: |note: |a.cl|:|:1|:99999999999999999999|: | <Spelling=|>: |^|~| "
                     "|clcache-source-|0-0|x");
        span exact = mutate(buffer_span(&log));
        span rest = exact;
        for (diagnostic each; diagnostic_next(&rest, &each);)
            assert_true(each.severity && each.message.size + each.file.size <= exact.size);
        snapshot_name_log_with(span_of("0-0\treal.cl\n"), exact, &named);
        assert_true(named.size <= exact.size);
        free((char *)exact.data);
        buffer_free(&named);
        buffer_free(&log);
    }
}

static void a_set_of_launch_sizes_covers_what_went_into_it(void **state)
{
    (void)state;
    for (size_t i = 0; i < steps; i++) {
        buffer text = {0};
        buffer set = {0};
        babble(&text, "\n|\nf=|\n*=|=|auto |8|0|,|,4|99999999999999999999| units | large| offset|any| "
                      "wanted| skipped| failed| failed 5");
        launch_sizes_add_local(&set, buffer_span(&text));
        launch_sizes_merge(&set, buffer_span(&text));
        table index = {0};
        launch_sizes_index(buffer_span(&set), &index);
        span rest = buffer_span(&text);
        for (launch_size each; launch_sizes_next(&rest, &each);)
            assert_true(launch_sizes_find(&index, &each));
        assert_int_equal(index.count, count_lines(buffer_span(&set)));
        table_free(&index);
        buffer_free(&text);
        buffer_free(&set);
    }
}

static void make_pocl_binary(buffer *out)
{
    char head[77] = "poclbin\0device..\x09";
    memcpy(head + 36, "AB/CD", 6);
    pocl_file file = {span_of("/f/0-0-0/f.so"), span_of("code")};
    static const char metadata[41] = "\0\0\0\0\1\0\0\0f";
    pocl_kernel kernel = {.metadata = {metadata, sizeof metadata}, .files = {.items = &file, .count = 1}};
    pocl_archive binary = {{head, sizeof head}, .kernels = {.items = &kernel, .count = 1}};
    pocl_archive_write(&binary, NULL, out);
}

static void what_is_read_as_a_binary_is_written_back_the_same(void **state)
{
    (void)state;
    buffer sound[2] = {{0}};
    make_pocl_binary(&sound[0]);
    entry_write(&(entry){.name = span_of("a.cl"), .binary = span_of("code")}, &sound[1]);
    size_t accepted[2] = {0};
    for (size_t i = 0; i < steps; i++) {
        span damaged = mutate(buffer_span(&sound[i % 2]));
        buffer again = {0};
        pocl_archive binary;
        entry stored;
        if (pocl_archive_read(damaged, &binary))
            pocl_archive_write(&binary, NULL, &again);
        else if (entry_read(damaged, &stored))
            entry_write(&stored, &again);
        /* An archive's folder gets a new name, and an entry's unknown state reads as unfinished. */
        size_t kept_from = i % 2 ? 8 : 77;
        assert_true(again.size == 0 ||
                    span_equal(span_from(buffer_span(&again), kept_from), span_from(damaged, kept_from)));
        accepted[i % 2] += again.size > 0;
        pocl_archive_free(&binary);
        buffer_free(&again);
        free((char *)damaged.data);
    }
    assert_true(accepted[0] > 0 && accepted[1] > 0);
    buffer_free(&sound[0]);
    buffer_free(&sound[1]);
}

static void an_image_lies_within_its_bytes(void **state)
{
    (void)state;
    const struct {
        Elf64_Ehdr header;
        Elf64_Shdr section;
    } image = {{ELFMAG, .e_shoff = sizeof(Elf64_Ehdr), .e_shentsize = sizeof(Elf64_Shdr), .e_shnum = 1},
               {.sh_size = 8}};
    span whole = {(const char *)&image, sizeof image};
    assert_int_equal(elf_image_size(whole), sizeof image);
    assert_int_equal(elf_image_size((span){whole.data, whole.size - 1}), 0);
    for (size_t i = 0; i < steps; i++) {
        span damaged = mutate(whole);
        assert_true(elf_image_size(damaged) <= damaged.size);
        free((char *)damaged.data);
    }
}

int main(void)
{
    read_run_settings(&seed, &steps);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewriting_includes_keeps_every_line),
        cmocka_unit_test(logs_give_messages_from_within_themselves),
        cmocka_unit_test(a_set_of_launch_sizes_covers_what_went_into_it),
        cmocka_unit_test(what_is_read_as_a_binary_is_written_back_the_same),
        cmocka_unit_test(an_image_lies_within_its_bytes),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
