/* Makes an entry meet a need: claim the key, compile what the stores lack, and merge the result. */
#ifndef CACHE_PRODUCE_H
#define CACHE_PRODUCE_H

#include "cache/cache.h"
#include "worker/pool.h"

typedef struct {
    clcache *cache;
    const target *target;
    digest key;
    const recipe *recipe; /* NULL: only add to an entry that is there */
    need need;
    bool replaces;   /* compile from source, whatever the stores have, and replace the local entry */
    bool has_no_key; /* so nothing is looked up or stored */
    const digest_list *refused; /* as for cache_lookup() */

    pool *workers;             /* NULL: compile in this process */
    cl_context context;        /* to compile in when the workers fail; NULL in a process that must not */
    const cl_program *objects; /* for that, as in a compilation */
} production;

typedef struct {
    held_entry held; /* empty when there is no entry */
    compiled made; /* from source. Its error is that of the whole call, and its note says what went wrong. */
    cl_program program; /* built from source in this process; the caller's to release */
    bool was_compiled;  /* from source, here and now */
    bool has_gained;    /* any code */
    bool is_stored;     /* the stores have all of `held` */
    reason fault;       /* of the local store, or why the driver's binary was not to be had */
    reason detour;      /* why no worker did the work; empty as a rule */
} product;

/* Free the product after an error too. The need may remain unmet without an error: ask entry_meets(). */
void cache_produce(const production *order, product *out);
void product_free(product *self);

/* A shallow copy of a recipe that is compiled plainly, if only that is right on this device. */
recipe recipe_fit(const recipe *from, const target *device);

/* Whether cache_produce() has anything to add to an entry. `seconds` is the workers' time limit. */
bool entry_can_gain(const entry *self, const target *device, need wanted, size_t seconds);

#endif
