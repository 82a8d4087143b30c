#include "inspect/disassembly.h"

#include "base/file.h"
#include "base/scratch.h"
#include "cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LISTING ((size_t)1 << 30)

/* Runs a program with its output in one file and its messages in another. Gives 0 or an errno value. */
static int run_program(const char *const *words, const char *output, const char *messages, int *status)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, messages, O_WRONLY | O_CREAT, 0600);
    pid_t child;
    int error = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!error && waitpid(child, status, 0) < 0 && errno == EINTR)
        continue;
    return error;
}

/* Leaves out the lines that name our temporary file, and the blank ones at the start. */
static void add_listing(buffer *listing, span printed, const char *path)
{
    for (span line; span_split(&printed, '\n', &line);)
        if (!span_contains(line, path) && (line.size > 0 || listing->size > 0))
            buffer_format(listing, "%.*s\n", SPAN_ARGS(line));
}

static bool run_in(const char *folder, const kernel_report *kernel, buffer *listing, reason *why)
{
    enum { CODE, OUTPUT, MESSAGES, SELECTOR, PRINTED, NUM_TEXTS };
    buffer texts[NUM_TEXTS] = {0};
    for (int i = CODE; i <= MESSAGES; i++)
        buffer_format(&texts[i], "%s/%d", folder, i);
    const disassembler *tool = kernel->tool;
    string_list words = {0};
    must(APPEND(words, tool->program));
    for (size_t i = 0; i < LENGTH(tool->options) && tool->options[i]; i++)
        must(APPEND(words, tool->options[i]));
    if (tool->selector && kernel->selection.size > 0)
        buffer_format(&texts[SELECTOR], "%s%.*s", tool->selector, SPAN_ARGS(kernel->selection));
    else if (tool->selector)
        buffer_format(&texts[SELECTOR], "%s%u", tool->selector, kernel->symbol);
    if (tool->selector)
        must(APPEND(words, buffer_text(&texts[SELECTOR])));
    must(APPEND(words, buffer_text(&texts[CODE])));
    must(APPEND(words, NULL));

    int status = 0;
    int unwritten = file_create(buffer_text(&texts[CODE]), kernel->file, 0600);
    int error = unwritten ? 0
                          : run_program(words.items, buffer_text(&texts[OUTPUT]),
                                        buffer_text(&texts[MESSAGES]), &status);
    file_read(buffer_text(&texts[status ? MESSAGES : OUTPUT]), MAX_LISTING, &texts[PRINTED]);
    const char *printed = buffer_text(&texts[PRINTED]);
    if (unwritten)
        reason_set(why, "cannot write to %s: %s", folder, file_strerror(unwritten));
    else if (error == ENOENT)
        reason_set(why, "%s is not on the PATH; install %s", tool->program, tool->package);
    else if (error)
        reason_set(why, "cannot run %s: %s", tool->program, strerror(error));
    else if (status || !*printed)
        reason_set(why, "%s failed, and may be too old for this device: %.*s", tool->program,
                   (int)strcspn(printed, "\n"), printed);
    else
        add_listing(listing, buffer_span(&texts[PRINTED]), buffer_text(&texts[CODE]));
    for (int i = 0; i < NUM_TEXTS; i++)
        buffer_free(&texts[i]);
    LIST_FREE(words);
    return listing->size > 0;
}

bool disassemble(const kernel_report *kernel, buffer *listing, reason *why)
{
    scratch_folder folder = {0};
    reason_set(why, "the binary holds no machine code that clcc can show");
    if (!kernel->tool || !scratch_make(&folder, (scratch_needs){.room = kernel->file.size}, why))
        return false;
    bool shown = run_in(buffer_text(&folder.path), kernel, listing, why);
    scratch_remove(&folder);
    return shown;
}
