/* For a GPU that is present, the route that serves an absent one is the faster: it assembles on all cores. */
#ifndef WORKER_PROGRAM_SHORTCUT_H
#define WORKER_PROGRAM_SHORTCUT_H

#include "driver/compiled.h"
#include "worker/program/device.h"

/* Gives machine code that the driver has loaded. False, with `out` left empty, when the driver must do the
 * work: for a program that gains nothing or has errors, and where the route's code is not the driver's. */
bool shortcut_compile(const worker_device *real, const recipe *from, compiled *out);

#endif
