/* The journal is how the layer and the library, inside an application, tell `clcc run` what happened, for its
 * summary and its recording.
 *
 * JOURNAL_VARIABLE names a private folder. Each event is one line of the file JOURNAL_EVENTS there, appended
 * in a single write: the event's name and a value. Content that is too large for a line goes in a file beside
 * it, named by its digest. Without the variable, nothing is written. */
#ifndef CACHE_JOURNAL_H
#define CACHE_JOURNAL_H

#include "driver/launch_size.h"
#include "recipe/recipe.h"

#define JOURNAL_VARIABLE "CLCACHE_JOURNAL"
#define JOURNAL_EVENTS "events-2"
#define JOURNAL_RECORDS "records" /* this file exists when a recording is wanted */

/* The events. Words in capitals give the form of the value. */
#define EVENT_LOADED "loaded"     /* a process loaded the layer */
#define EVENT_BINARY "binary"     /* a process made a program from a binary that is not ours */
#define EVENT_RELOADED "reloaded" /* it made one from a binary that we handed out */
#define EVENT_HIT "hit"           /* NANOSECONDS that the hit saved */
#define EVENT_MISS "miss"
#define EVENT_BYPASS "bypass"      /* REASON */
#define EVENT_UNSTORED "unstored"  /* REASON */
#define EVENT_COMPILED "compiled"  /* KEY LAUNCH_SIZE: the driver compiled it at a launch */
#define EVENT_SPECIALIZED "learnt" /* KEY LAUNCH_SIZE: a worker compiled its specialization */
#define EVENT_WANTED "wanted"      /* KEY LAUNCH_SIZE: it ran size-independent code */
#define EVENT_WATCH "watch"        /* FILE, for watch_resume() */
#define EVENT_BUILT "built"        /* KEY FILE, which holds the recipe */
#define EVENT_LAUNCH "launch"      /* KEY LAUNCH_SIZE: it was launched, for a recording */

/* Whether this process runs under `clcc run`, and so has a journal. */
bool journal_is_open(void);

void journal_note(const char *event, span value);
void journal_note_launch_size(const char *event, digest key, launch_size each);

/* Writes `content` to a file in the folder, and notes an event whose value is `prefix` and the file's
 * name. */
void journal_note_file(const char *event, const char *prefix, const buffer *content);

/* Notes a successful build with its recipe, if a recording is wanted. */
void journal_note_built(digest key, const recipe *from);

/* Notes a launch, if a recording is wanted. Returns whether the launch is new: false if this process has seen
 * it before, or has seen CODE_MAX_LAUNCH_SIZES others of that kernel. */
bool journal_note_launch(digest key, launch_size launched);

#endif
