/* What the layer tells `clcc run`, in a private folder that JOURNAL_VARIABLE names. The file JOURNAL_EVENTS
 * has a fact for each event, appended in one write. Recipes and environments are files beside it, named by
 * their digests. The folder may outlive a run, so a change of this format takes a new JOURNAL_EVENTS. */
#ifndef LAYER_JOURNAL_H
#define LAYER_JOURNAL_H

#include "driver/target.h"

#define JOURNAL_VARIABLE "CLCACHE_JOURNAL"
#define JOURNAL_EVENTS "events-1"

#define EVENT_LOADED "loaded"
#define EVENT_BINARY "binary"   /* a process made a program from a binary */
#define EVENT_LIBRARY "library" /* a process builds through libclcache */
#define EVENT_HIT "hit"         /* NANOSECONDS saved */
#define EVENT_MISS "miss"
#define EVENT_BYPASS "bypass" /* REASON */
#define EVENT_BUILT "built"   /* RECIPE */
#define EVENT_LAUNCH "launch" /* RECIPE SHAPE */
#define EVENT_LACKS "lacks"   /* RECIPE DEVICE ENVIRONMENT: there is an entry to make or to finish */

/* An application, or a script around it, may choose its drivers and its cache through variables. An
 * environment holds those, each as a string of the form NAME=VALUE, and nothing that could be a secret. */
static inline bool journal_keeps(const char *variable)
{
    static const char *const ours[] = {
        "CLCACHE_DIR=", "CLCACHE_MODE=", "CLCACHE_BUNDLES=", "CLCACHE_MAX_SIZE="};
    for (size_t i = 0; i < LENGTH(ours); i++)
        if (span_starts_with(span_of(variable), ours[i]))
            return true;
    return variable_concerns_devices(variable);
}

#endif
