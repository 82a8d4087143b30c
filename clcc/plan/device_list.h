/* Every device of every platform, and choosing among them. */
#ifndef CLCC_PLAN_DEVICE_LIST_H
#define CLCC_PLAN_DEVICE_LIST_H

#include "base/list.h"
#include "cli/command.h"
#include "driver/target.h"

typedef struct {
    size_t index; /* as `clcc devices` shows it */
    cl_device_type type;
    buffer platform;
    target target;
} device;

typedef LIST(device) device_list;
typedef LIST(const device *) device_pointer_list;

#define DEVICE_OPTION(where)                                                                                \
    {                                                                                                       \
        "device", 'd', "WHICH", "all, gpu, cpu, an index or part of a name (default: all)", .text = (where) \
    }

/* Fills a list with the devices that `which` chooses; NULL chooses all. When that leaves none, says why and
 * returns EXIT_UNAVAILABLE. Free the list either way. */
int device_list_load(const char *which, device_list *devices);

/* All devices, and no word when there is none. */
void device_list_find(device_list *devices);
void device_list_free(device_list *devices);

/* `which` is "all", a type, an index, or part of the device's or the platform's name in any case. */
bool device_matches(const device *self, const char *which);
const char *device_type_name(cl_device_type type);

#endif
