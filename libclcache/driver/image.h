/* Measures an ELF image, to find its end within a larger file or to notice that it is cut short. */
#ifndef DRIVER_IMAGE_H
#define DRIVER_IMAGE_H

#include "base/buffer.h"

/* Returns the size of the ELF image that these bytes start with, or 0 if there is no whole one. */
size_t elf_image_size(span bytes);

#endif
