#include "driver/settings.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/property.h"
#include "driver/identity.h"
#include "driver/variables.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_SETTINGS_SIZE = 1 << 20 };

#define BLANKS " \t\r\f\v"

static void add_settings(device_info *device, span text)
{
    const vendor *owner = device->vendor;
    size_t start = device->identity.size;
    buffer setting = {0};
    buffer all = {0};
    for (span line; span_split(&text, '\n', &line);) {
        span value = line;
        span name = span_of("");
        span_split(&line, '#', &value);
        if (span_trim(value, BLANKS).size == 0)
            continue;
        span_split(&value, '=', &name);
        buffer_truncate(&setting, 0);
        buffer_format(&setting, "%.*s=%.*s", SPAN_ARGS(span_trim(name, BLANKS)),
                      SPAN_ARGS(span_trim(value, BLANKS)));
        if (list_matches(owner->variables->harmless, buffer_text(&setting)))
            continue;
        buffer_format(&all, "%s\n", buffer_text(&setting));
        if (list_contains(owner->default_settings, span_of(buffer_text(&setting))))
            continue;
        identity_add_variable(&device->identity, "setting", buffer_span(&setting));
        variable_examine(device, buffer_text(&setting));
    }
    /* A later line can put a setting back to its default. So once any line differs from the default, a digest
     * of all the lines joins the identity. */
    if (device->identity.size > start)
        property_add(&device->identity, owner->settings_file,
                     span_of(digest_to_hex(digest_of(buffer_span(&all))).text));
    device->identity.failed |= setting.failed || all.failed;
    buffer_free(&setting);
    buffer_free(&all);
}

static void check_age(device_info *device, const char *path, const struct stat *status)
{
    uint64_t changed = (uint64_t)status->st_ctim.tv_sec * SECOND + (uint64_t)status->st_ctim.tv_nsec;
    /* A time in the future comes from another machine's clock, and tells nothing. */
    if (changed > variables_start_time(device) && changed <= clock_wall())
        device_doubt(device, "%s changed when the driver may have read it already", path);
}

/* Adds the settings file in a folder, and returns whether it exists. *last is the file that was read before,
 * which is not read a second time. */
static bool add_file(device_info *device, span folder, struct stat *last)
{
    buffer path = {0};
    buffer text = {0};
    struct stat status;
    buffer_format(&path, "%.*s%s", SPAN_ARGS(folder), device->vendor->settings_file);
    bool exists = stat(buffer_text(&path), &status) == 0;
    if (exists && !file_same(&status, last)) {
        int error = file_read(buffer_text(&path), MAX_SETTINGS_SIZE, &text);
        if (error)
            device_doubt(device, "cannot read %s: %s", buffer_text(&path), file_strerror(error));
        add_settings(device, buffer_span(&text));
        check_age(device, buffer_text(&path), &status);
        *last = status;
    }
    /* The driver may have read a file that has since been removed, which shows in the folder's time. */
    buffer_truncate(&path, folder.size);
    if (!exists && folder.size > 0 && stat(buffer_text(&path), &status) == 0)
        check_age(device, buffer_text(&path), &status);
    device->identity.failed |= path.failed;
    buffer_free(&path);
    buffer_free(&text);
    return exists;
}

void settings_identify(device_info *device)
{
    for (const char *const *path = device->vendor->unkeyed_files; path && *path; path++)
        if (access(*path, F_OK) == 0)
            device_doubt(device, "the driver may read %s%s", **path == '/' ? "" : "./", *path);

    struct stat last = {0};
    if (!device->vendor->settings_file || add_file(device, span_of(""), &last) || !device->library.path)
        return;
    /* Where the library is reached through a link, the driver may look beside either. */
    add_file(device, path_folder(device->library.path), &last);
    struct stat status;
    bool is_link = lstat(device->library.path, &status) == 0 && S_ISLNK(status.st_mode);
    char *real = is_link ? realpath(device->library.path, NULL) : NULL;
    if (real)
        add_file(device, path_folder(real), &last);
    free(real);
}
