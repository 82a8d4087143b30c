/* Removes unused functions from LLVM bitcode, through the C interface of the LLVM that a driver has loaded.
 * Only workers use this. */
#ifndef DRIVER_POCL_BITCODE_H
#define DRIVER_POCL_BITCODE_H

#include "base/buffer.h"
#include "driver/device_info.h"

/* Appends the module without the functions that nothing uses and for which `keep` returns false. Returns
 * false if there is no such function, or if the driver's LLVM lacks the C interface. */
bool bitcode_prune(const device_info *device, span module, bool (*keep)(const void *user, span name),
                   const void *user, buffer *out);

#endif
