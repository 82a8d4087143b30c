/* Reads and writes recordings. A recording holds the programs that an application built, with their sources,
 * headers and options, and the launch sizes that it used. It can be compiled for any device. */
#ifndef CLCC_PLAN_RECORDING_H
#define CLCC_PLAN_RECORDING_H

#include "base/list.h"
#include "recipe/recipe.h"

#define RECORDING_EXTENSION ".clrec"

typedef struct {
    span recipe; /* as put_recipe() wrote it */
    span launch_sizes;

    /* recording_read() sets these. */
    bool is_object;
    bool has_spirv;
} recorded;

typedef LIST(recorded) recorded_list;

/* The file appears whole or not at all. */
bool recording_write(const char *path, const recorded_list *programs, reason *why);

/* Whether a file that starts like this is a recording. */
bool recording_starts(span head);

/* Whether a file is a recording, by its name or by its start. */
bool is_recording(const char *path);

/* Reads and checks the whole file. The programs point into `content`; free both after a failure too. */
bool recording_read(const char *path, buffer *content, recorded_list *programs, reason *why);

#endif
