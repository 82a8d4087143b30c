/* Temporary folders and unpacked files: who holds them, and who removes them. */
#include "support.h"

#include "base/file.h"
#include "base/scratch.h"
#include "base/unpacked.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static const char *here(void)
{
    static char path[4096];
    assert_non_null(getcwd(path, sizeof path));
    return path;
}

/* Starts a process that runs `act`, if there is one, and then waits to be killed. */
static pid_t start_holder(bool (*act)(const char *path), const char *path)
{
    pid_t child = fork();
    if (child == 0) {
        if (act && !act(path))
            _exit(1);
        if (act)
            closefrom(3);
        raise(SIGSTOP);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    assert_true(WIFSTOPPED(status));
    return child;
}

static void kill_holder(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void a_folder_lasts_as_long_as_its_last_holder(void **state)
{
    (void)state;
    for (int daemon = 0; daemon < 2; daemon++) {
        scratch_folder folder;
        assert_true(scratch_make(&folder, (scratch_needs){.preferred = here()}, NULL));
        char *path = strdup(folder.path.data);
        scratch_sweep(here());
        assert_true(exists(path));

        pid_t child = start_holder(daemon ? scratch_hold : NULL, path);
        scratch_release(&folder);
        scratch_sweep(here());
        assert_true(exists(path));

        kill_holder(child);
        assert_true(scratch_make(&folder, (scratch_needs){.preferred = here()}, NULL));
        assert_false(exists(path));
        scratch_remove(&folder);
        free(path);
    }
    assert_int_equal(folder_make("clcache-tmp-of-the-user"), 0);
    utimensat(AT_FDCWD, "clcache-tmp-of-the-user", (struct timespec[2]){{1, 0}, {1, 0}}, 0);
    scratch_sweep(here());
    assert_true(exists("clcache-tmp-of-the-user"));
}

static void an_unusable_parent_is_skipped(void **state)
{
    (void)state;
    assert_int_equal(folder_make("a:b"), 0);
    const char *names[] = {"a:b", "missing"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        buffer parent = {0};
        path_add_absolute(&parent, names[i]);
        scratch_folder folder;
        assert_true(scratch_make(&folder, (scratch_needs){.preferred = parent.data, .forbidden = ":"}, NULL));
        assert_false(span_starts_with(buffer_span(&folder.path), parent.data));
        scratch_remove(&folder);
        buffer_free(&parent);
    }
    scratch_folder folder;
    reason why;
    assert_false(scratch_make(&folder, (scratch_needs){.forbidden = "/"}, &why));
    assert_non_null(strstr(why.text, "no other temporary place"));
}

static const char *subfolder(int number)
{
    static char path[64];
    snprintf(path, sizeof path, "root/%04x%028d", number, 0);
    return path;
}

static void unpack(int number)
{
    static const char content[64 << 10];
    char path[80];
    snprintf(path, sizeof path, "%s/k/k.so", subfolder(number));
    write_file(path, (span){content, sizeof content});
    utimensat(AT_FDCWD, subfolder(number), (struct timespec[2]){{number + 1, 0}, {number + 1, 0}}, 0);
}

static void a_trim_takes_the_oldest_that_nobody_holds(void **state)
{
    (void)state;
    pid_t child = start_holder(unpacked_hold, subfolder(0));
    for (int i = 0; i < 6; i++)
        unpack(i);
    write_file("root/other/file", span_of("not ours"));
    uint64_t half = unpacked_measure("root") / 2;
    assert_int_equal(unpacked_trim("root", half, 0), half);
    for (int i = 0; i < 6; i++)
        assert_int_equal(exists(subfolder(i)), i == 0 || i > 3);

    assert_true(unpacked_hold(subfolder(5)));
    kill_holder(child);
    unpacked_trim("root", 0, 0);
    for (int i = 0; i < 6; i++)
        assert_int_equal(exists(subfolder(i)), i == 5);
    assert_true(exists("root/other/file"));
}

static void holding_many_takes_one_descriptor(void **state)
{
    (void)state;
    assert_true(unpacked_hold(subfolder(0)));
    int next = dup(2);
    close(next);
    for (int i = 1; i < 200; i++)
        assert_true(unpacked_hold(subfolder(i)));
    assert_int_equal(dup(2), next);
    close(next);

    /* A hold on a root that was removed and made again counts too. */
    folder_remove("root");
    assert_true(unpacked_hold(subfolder(1)));
    unpack(1);
    assert_int_not_equal(unpacked_trim("root", 0, 0), 0);

    write_file("file", span_of(""));
    assert_false(unpacked_hold("file/00000000000000000000000000000000"));
}

static void growth_stays_under_the_limit(void **state)
{
    (void)state;
    unpack(0);
    uint64_t each = unpacked_measure("root");
    for (int i = 1; i < 60; i++) {
        unpack(i);
        unpacked_grew("root", each, 20 * each);
        assert_in_range(unpacked_measure("root"), 1, 20 * each);
    }
    assert_true(exists(subfolder(45)));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_folder_lasts_as_long_as_its_last_holder),
        TEST(an_unusable_parent_is_skipped),
        TEST(a_trim_takes_the_oldest_that_nobody_holds),
        TEST(holding_many_takes_one_descriptor),
        TEST(growth_stays_under_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
