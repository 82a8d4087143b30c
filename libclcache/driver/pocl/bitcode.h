/* LLVM bitcode, through the C interface of the LLVM that a driver has loaded. For workers only. */
#ifndef DRIVER_POCL_BITCODE_H
#define DRIVER_POCL_BITCODE_H

#include "base/buffer.h"
#include "driver/target.h"

/* Appends the module without the functions that nothing uses and that `keep` does not want. False when there
 * is none, or the device's driver does not offer that interface. */
bool bitcode_prune(const target *device, span module, bool (*keep)(const void *user, span name),
                   const void *user, buffer *out);

#endif
