/* What the layer and the library tell `clcc run`, for its summary and its recording. JOURNAL_VARIABLE names a
 * private folder. Its file JOURNAL_EVENTS has a property for each event, appended in one write, and what is
 * too large for a line is a file beside it, named by its digest. Without the variable, these calls do
 * nothing. */
#ifndef CACHE_JOURNAL_H
#define CACHE_JOURNAL_H

#include "driver/launch_size.h"
#include "recipe/recipe.h"

#define JOURNAL_VARIABLE "CLCACHE_JOURNAL"
#define JOURNAL_EVENTS "events-2"
#define JOURNAL_RECORDS "records" /* a file that is there when a recording is wanted */

#define EVENT_LOADED "loaded"
#define EVENT_BINARY "binary"     /* a process made a program from a binary that is not ours */
#define EVENT_RELOADED "reloaded" /* it made one from a binary that we handed out */
#define EVENT_HIT "hit"           /* NANOSECONDS saved */
#define EVENT_MISS "miss"
#define EVENT_BYPASS "bypass"     /* REASON */
#define EVENT_UNSTORED "unstored" /* REASON */
#define EVENT_COMPILED "compiled" /* KEY SHAPE: at a launch */
#define EVENT_LEARNT "learnt"     /* KEY SHAPE: it got faster code */
#define EVENT_WANTED "wanted"     /* KEY SHAPE: it ran size-independent code */
#define EVENT_WATCH "watch"       /* FILE, for watch_resume() */
#define EVENT_BUILT "built"       /* KEY FILE, which holds the recipe */
#define EVENT_LAUNCH "launch"     /* KEY SHAPE */

/* False when there is none. */
bool journal_is_open(void);

void journal_note(const char *event, span value);
void journal_note_launch_size(const char *event, digest key, launch_size each);

/* Notes the name of a file with this content, after `prefix`. */
void journal_note_file(const char *event, const char *prefix, const buffer *content);

void journal_note_built(digest key, const recipe *from);

/* False for a launch that this process has noted before, or for one global size too many. */
bool journal_note_launch(digest key, launch_size launched);

#endif
