/* Produces an entry that meets a need (coverage.h). It claims the key, so that concurrent processes wait and
 * do not compile the same program, then compiles what the stores lack, and merges the result into the local
 * store. */
#ifndef CACHE_PRODUCE_H
#define CACHE_PRODUCE_H

#include "cache/cache.h"
#include "worker/pool.h"

/* What to produce, and where to compile it. */
typedef struct {
    clcache *cache;
    const device_info *device_info;
    digest key;
    const recipe *recipe; /* if NULL, code is only added to an entry that is already stored */
    need need;
    bool replaces;   /* compile from source, whatever the stores have, and replace the local entry */
    bool has_no_key; /* so nothing is looked up or stored */
    const digest_list *refused; /* as for cache_lookup() */

    pool *workers;             /* if NULL, this process compiles */
    cl_context context;        /* for compiling here if the workers fail; NULL forbids that */
    const cl_program *objects; /* for linking here, as in the `compilation` of driver/program.h */
} production;

/* What was produced. */
typedef struct {
    held_entry held;      /* empty when there is no entry */
    compiled made;        /* the compilation; its error and its note are those of the whole call */
    cl_program program;   /* built from source in this process; the caller's to release */
    bool was_compiled;    /* this call compiled the source */
    bool has_gained;      /* this call made the entry, or added to it */
    bool is_stored;       /* the stores have all of `held` */
    reason fault;         /* why `held` is empty or is not stored, if the compilation succeeded */
    reason why_no_worker; /* empty unless a worker failed, in this call or recently */
} product;

/* Free the product after an error too. The need may remain unmet without an error, so ask entry_meets(). */
void cache_produce(const production *order, product *out);
void product_free(product *self);

/* Returns a shallow copy of a recipe. If entry_why_no_snapshot() gives a reason on this device, the copy is
 * marked so that the driver gets the original source. */
recipe recipe_fit(const recipe *from, const device_info *device);

/* Whether cache_produce() has anything to add to an entry. `seconds` is the workers' time limit. */
bool entry_can_gain(const entry *self, const device_info *device, need wanted, size_t seconds);

#endif
