/* What handles.c tells contexts.c. The rest of it is declared in layer.h. */
#ifndef LAYER_HANDLES_H
#define LAYER_HANDLES_H

#include "clcache.h"

/* How many programs this context has that the application did not make. */
cl_uint substitutes_count(cl_context context);

#endif
