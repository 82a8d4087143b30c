#include "driver/library.h"

#include <dlfcn.h>

void *driver_library_symbol(const device_info *device, const char *name)
{
    void *library = device->library.path ? dlopen(device->library.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return NULL;
    void *symbol = dlsym(library, name);
    dlclose(library);
    return symbol;
}
