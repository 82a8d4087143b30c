#include "plan/depfile.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>

void depfile_add(depfile *self, const char *path)
{
    if (table_get(&self->seen, span_of(path), NULL))
        return;
    table_set(&self->seen, span_of(path), 0);
    buffer_add(&self->paths, path, strlen(path) + 1);
}

void depfile_add_recipe(depfile *self, const recipe *from)
{
    EACH (unit, from->units)
        EACH (file, unit->files)
            if (file->on_disk)
                depfile_add(self, buffer_text(&file->name));
}

bool depfile_names(const depfile *self, const char *path)
{
    struct stat wanted;
    struct stat each;
    if (stat(path, &wanted) != 0)
        return false;
    for (span rest = buffer_span(&self->paths), name; span_split(&rest, '\0', &name);)
        if (stat(name.data, &each) == 0 && file_same(&each, &wanted))
            return true;
    return false;
}

/* Appends a name with the escapes that both Make and Ninja understand, and refuses one that they cannot
 * express. */
static bool add_name(buffer *rule, span name, reason *why)
{
    size_t backslashes = 0;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (strchr("\n\r\t;=|", c) || (c == '\\' && i + 1 == name.size))
            return because(why, "a depfile cannot name \"%.*s\", whose character %zu Make would misread",
                           SPAN_ARGS(name), i + 1);
        if (strchr(" #:", c))
            for (size_t j = 0; j <= backslashes; j++)
                buffer_add_text(rule, "\\");
        buffer_add(rule, "$", c == '$');
        buffer_add(rule, &c, 1);
        backslashes = c == '\\' ? backslashes + 1 : 0;
    }
    return true;
}

bool depfile_write(const depfile *self, const char *path, const char *target, reason *why)
{
    buffer rule = {0};
    buffer phony = {0};
    bool sound = add_name(&rule, span_of(target), why);
    buffer_add_text(&rule, ":");
    for (span rest = buffer_span(&self->paths), name; sound && span_split(&rest, '\0', &name);) {
        buffer_add_text(&rule, " \\\n ");
        size_t start = rule.size;
        sound = add_name(&rule, name, why);
        /* Each file also gets an empty rule, so that Make does not stop when the file is deleted. */
        buffer_format(&phony, "\n%.*s:", SPAN_ARGS(span_from(buffer_span(&rule), start)));
    }
    buffer_format(&rule, "\n%s\n", buffer_text(&phony));
    int error = rule.failed || phony.failed || self->paths.failed ? ENOMEM
                : sound                                           ? file_output(path, buffer_span(&rule))
                                                                  : 0;
    buffer_free(&rule);
    buffer_free(&phony);
    return error ? because(why, "cannot write %s: %s", path, strerror(error)) : sound;
}

void depfile_free(depfile *self)
{
    table_free(&self->seen);
    buffer_free(&self->paths);
}

static bool ends_with(span text, const char *end)
{
    return text.size >= strlen(end) && span_is(span_from(text, text.size - strlen(end)), end);
}

bool depfile_starts(span head)
{
    span line;
    if (!span_split(&head, '\n', &line) || !ends_with(line, ": \\"))
        return false;
    /* The last line may be cut short. */
    for (bool continues = true;
         span_split(&head, '\n', &line) && (head.size > 0 || span_starts_with(line, "\t"));) {
        if (continues ? !span_starts_with(line, " ") : line.size > 0 && !ends_with(line, ":"))
            return false;
        continues = ends_with(line, " \\");
    }
    return true;
}
