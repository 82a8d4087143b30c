/* Lists the devices of every platform, and chooses among them as --device does. */
#ifndef CLCC_PLAN_DEVICE_LIST_H
#define CLCC_PLAN_DEVICE_LIST_H

#include "base/list.h"
#include "cli/command.h"
#include "driver/device_info.h"

typedef struct {
    size_t index; /* as `clcc devices` shows it */
    cl_device_type type;
    buffer platform;
    device_info device_info;
} device;

typedef LIST(device) device_list;
typedef LIST(const device *) device_pointer_list;

#define DEVICE_OPTION(where)                                                                          \
    {                                                                                                 \
        "device", 'd', "WHICH",                                                                       \
            "all (the default), gpu, cpu, part of a device's name, or its index in \"clcc devices\"", \
            .text = (where)                                                                           \
    }

/* Fills a list with the devices that `which` chooses; NULL chooses all. When that leaves none, says why and
 * returns EXIT_UNAVAILABLE. Free the list either way. */
int device_list_load(const char *which, device_list *devices);

/* Fills a list with all devices, and prints no message if there is none. */
void device_list_find(device_list *devices);
void device_list_free(device_list *devices);

/* `which` is "all", a type, an index, or part of the device's or the platform's name, ignoring case. */
bool device_matches(const device *self, const char *which);

/* The same for a device that is known only by the name in an entry. */
bool absent_device_matches(span name, const char *which);
const char *device_type_name(cl_device_type type);

#endif
