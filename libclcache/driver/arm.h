/* The features of a 64-bit Arm CPU that decide which code it can run. */
#ifndef DRIVER_ARM_H
#define DRIVER_ARM_H

#include "base/buffer.h"

#include <stdint.h>

/* Appends a space and a name for each feature, given Linux's AT_HWCAP and AT_HWCAP2. */
void arm_add_features(uint64_t hwcap, uint64_t hwcap2, buffer *names);

#endif
