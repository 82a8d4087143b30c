/* Intel's driver lists a GPU that is not there when its debugging variables tell it to simulate one. It then
 * compiles, loads and creates kernels as for the real one, and runs none. */
#ifndef DRIVER_INTEL_SIMULATED_H
#define DRIVER_INTEL_SIMULATED_H

#include "driver/target.h"

/* Sets the target's doubt when debugging variables are read, unless they do no more than simulate a GPU. */
void intel_examine_debugging(target *device);

#endif
