/* Keeps the layer's own calls from an application's error callback. */
#ifndef LAYER_CONTEXTS_H
#define LAYER_CONTEXTS_H

/* Above 0 while this thread is in a call to the driver that the application did not make. */
extern _Thread_local unsigned own_calls;

#endif
