/* A watch adds to an entry the code that PoCL compiles at an application's launches. PoCL writes that code to
 * a folder that we named, so capturing it only reads files and makes no OpenCL call. A thread captures at
 * intervals, and an exit handler does so once more. */
#ifndef CACHE_WATCH_H
#define CACHE_WATCH_H

#include "cache/cache.h"

/* Starts to watch a folder that holds the code of the entry `from`. Only the vendor and the library of
 * `device` are used. */
void watch_begin(clcache *cache, digest key, const device_info *device, const entry *from,
                 const char *folder);

/* Captures once more and ends the watch. Call it before the driver removes the folder. */
void watch_end(const char *folder);

/* Captures once for an application that has ended, perhaps without running its exit handlers. `clcc run`
 * calls this with the content of the file that an EVENT_WATCH names. */
void watch_resume(span noted);

#endif
