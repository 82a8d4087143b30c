#include "driver/intel/debugging.h"

#include "base/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Release 26 of the driver needs the last two. */
const driver_setting intel_simulation[] = {
    {INTEL_DEBUGGING, "1"}, {"SetCommandStreamReceiver", "1"},  {"AUBDumpCaptureFileName", "/dev/null"},
    {"UseAubStream", "0"},  {"HardwareInfoOverride", "1x6x16"}, {0}};

bool intel_may_be_for_debugging(const char *variable)
{
    size_t size = strcspn(variable, "=");
    bool has_lower_case = false;
    for (size_t i = 0; i < size; i++)
        has_lower_case |= islower((unsigned char)variable[i]) != 0;
    for (const driver_setting *setting = intel_simulation; setting->name; setting++)
        has_lower_case &= !span_is((span){variable, size}, setting->name);
    return has_lower_case && isupper((unsigned char)*variable) &&
           !span_is((span){variable, size}, INTEL_PRODUCT);
}

void intel_examine_debugging(device_info *device)
{
    const char *reads = getenv(INTEL_DEBUGGING);
    if (!reads || !*reads)
        return;
    if (!getenv("SetCommandStreamReceiver") || !getenv(INTEL_PRODUCT))
        device_doubt(device, INTEL_DEBUGGING " makes the driver use what no key can hold");
    /* There are too many debugging variables to list, but the driver's library holds the name of each one. */
    buffer library = {0};
    for (char **variable = environ; device->library.path && *variable && !device->doubt.text[0]; variable++) {
        size_t size = strcspn(*variable, "=");
        if (intel_may_be_for_debugging(*variable) &&
            ((library.size == 0 && file_read(device->library.path, SIZE_MAX, &library)) ||
             memmem(buffer_text(&library), library.size, *variable, size)))
            device_doubt(device, INTEL_DEBUGGING " makes the driver read %.*s, which no key can hold",
                         (int)size, *variable);
    }
    buffer_free(&library);
}
