#ifndef DRIVER_IMAGE_H
#define DRIVER_IMAGE_H

#include "base/buffer.h"

/* The size of the ELF image that these bytes start with; 0 when there is none, or it is cut short. */
size_t elf_image_size(span bytes);

#endif
