/* The shortcut compiles for a present GPU with the offline compiler that serves targets, in place of the
 * driver. That is faster because it assembles on all cores. Only NVIDIA has such a compiler. The shortcut is
 * used only after it has compiled a test kernel to exactly the PTX that the driver gives. */
#ifndef WORKER_PROGRAM_SHORTCUT_H
#define WORKER_PROGRAM_SHORTCUT_H

#include "driver/compiled.h"
#include "worker/program/device.h"

/* Fills `out` with machine code that the driver has been seen to load. Returns false, with `out` empty, if
 * the driver must do the work: when the program is too small to gain or has errors, or when the shortcut is
 * not available. */
bool shortcut_compile(const worker_device *real, const recipe *from, compiled *out);

#endif
