/* Adds to entries the code that a driver compiles for an application's launches. That code lands in a folder
 * that we named, so this copies files and makes no OpenCL call. It happens on a thread, and at exit. */
#ifndef CACHE_WATCH_H
#define CACHE_WATCH_H

#include "cache/cache.h"

/* The folder starts with the code of this entry. Of the target, only the vendor and the library are used. */
void watch_begin(clcache *cache, digest key, const target *device, const entry *from, const char *folder);

/* Takes what is there now, from a folder that the driver is about to remove. */
void watch_end(const char *folder);

/* For `clcc run`, after an application that may have ended without its exit handlers. Takes the content of
 * the file of an EVENT_WATCH. */
void watch_resume(span noted);

#endif
