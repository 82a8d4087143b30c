#include "matmul/tuner.h"

#include "base/clock.h"
#include "base/table.h"

#include <string.h>

enum {
    CHECK_EFFORT = 1 << 24,      /* multiply-adds */
    TIMING_BUDGET = 30000000,    /* nanoseconds for one measurement */
    LONGEST_PRODUCT = 100000000, /* nanoseconds for one product */
    COMPARISON_ROUNDS = 5
};

/* A smaller gain is within the noise of a machine that has other work. */
static const double worthwhile_gain = 1.02;

typedef struct {
    gemm_route route;
    clcache_gemm *champion, *challenger;
    checked_product timed;
    checked_product irregular; /* It has partial tiles and both transposes, and is only checked. */
    table tried;               /* the build options of every configuration tried so far */
} role_search;

static bool gives_right_result(const role_search *self, clcache_gemm *gemm, checked_product *product,
                               reason *why)
{
    double error = 0;
    int status = product_poison(product);
    if (!status)
        status = product_multiply(gemm, product);
    if (!status)
        status = product_error(product, CHECK_EFFORT, &error);
    if (status)
        return because(why, "%s", clcache_strerror(status));
    clcache_precision precision = gemm_roles[self->route.role].precision;
    return error <= product_tolerance(product, precision) || because(why, "its result is wrong");
}

/* Returns GFLOP/s, or 0 if the product fails. */
static double speed_of(role_search *self, clcache_gemm *gemm)
{
    uint64_t time;
    return product_time(&self->timed, product_multiply, gemm, TIMING_BUDGET, &time)
               ? 0
               : product_gflops(&self->timed, time);
}

/* Opens the two products. The timed one doubles in size up to the role's typical size, but stops where the
 * next size would take longer than LONGEST_PRODUCT. */
static bool choose_size(role_search *self, cl_command_queue queue, search_result *out, reason *why)
{
    const role_info *info = &gemm_roles[self->route.role];
    size_t size = info->typical_size;
    while (size >= 96)
        size /= 2;
    for (;; size *= 2) {
        product_close(&self->timed);
        product_shape shape = {size, info->family == FAMILY_THIN ? 1 : size, size,
                               .element_size = info->element_size};
        if (!product_open(&self->timed, queue, shape, why) ||
            !gives_right_result(self, self->champion, &self->timed, why))
            return false;
        out->size = size;
        out->gflops = out->gflops_before = speed_of(self, self->champion);
        if (size == info->typical_size || 8 * product_gflops(&self->timed, LONGEST_PRODUCT) > out->gflops)
            break;
    }
    product_shape odd = {size / 3 + 7, self->timed.call.n / 3 + 13, size / 2 + 5, true,
                         true,         info->element_size};
    return product_open(&self->irregular, queue, odd, why);
}

/* Configurations with the same build options are the same program, and are tried only once. */
static gemm_options options_of(const role_search *self, const gemm_config *config)
{
    return config_options(self->route.role, config, &self->champion->profile.limits);
}

static bool was_tried(const role_search *self, const gemm_config *config)
{
    return table_get(&self->tried, span_of(options_of(self, config).text), NULL);
}

static void mark_tried(role_search *self, const gemm_config *config)
{
    table_set(&self->tried, span_of(options_of(self, config).text), true);
}

/* Finds the valid, untried configuration that is nearest to `best`. The distance is the sum of the factors by
 * which parameters differ, and a change to or from 0 counts as a factor of 2. */
static bool next_candidate(const role_search *self, const gemm_config *best, gemm_config *next)
{
    double nearest = 0;
    gemm_config each;
    for (size_t i = 0; config_at(self->route.role, i, &each); i++) {
        double distance = 0;
        for (size_t j = 0; j < NUM_PARAMETERS; j++) {
            double ratio = each.of[j] && best->of[j] ? (double)each.of[j] / best->of[j] : 2;
            distance += each.of[j] == best->of[j] ? 0 : ratio > 1 ? ratio : 1 / ratio;
        }
        if ((nearest == 0 || distance < nearest) &&
            config_valid(self->route.role, &each, &self->champion->profile.limits) &&
            !was_tried(self, &each)) {
            nearest = distance;
            *next = each;
        }
    }
    return nearest > 0;
}

/* Times the challenger and the champion in turns. Returns the challenger's least gain if it wins every round,
 * and otherwise 0. */
static double challenger_gain(role_search *self)
{
    double least = 0;
    for (int round = 0; round < COMPARISON_ROUNDS; round++) {
        double gain = speed_of(self, self->challenger) / speed_of(self, self->champion);
        if (!(gain > worthwhile_gain))
            return 0;
        least = round == 0 || gain < least ? gain : least;
    }
    return least;
}

static void try_candidate(role_search *self, const gemm_config *candidate, search_result *out)
{
    gemm_set_config(self->challenger, self->route.role, candidate);
    mark_tried(self, candidate);
    out->tried++;
    if (!gives_right_result(self, self->challenger, &self->irregular, NULL) ||
        !gives_right_result(self, self->challenger, &self->timed, NULL)) {
        out->rejected++;
        return;
    }
    double gain = challenger_gain(self);
    if (gain > 0) {
        clcache_gemm *loser = self->champion;
        self->champion = self->challenger;
        self->challenger = loser;
        out->best = *candidate;
        out->gflops *= gain;
    }
}

bool search_role(cl_command_queue queue, gemm_role role, uint64_t deadline, search_result *out,
                 void (*progress)(void *user), void *user, reason *why)
{
    role_search self = {.route = {role, .slices = 1}};
    clcache *no_cache = NULL;
    int error = clcache_open(&(clcache_options){.mode = CLCACHE_MODE_OFF}, &no_cache);
    if (!error)
        error = clcache_gemm_create(no_cache, queue, &self.champion);
    if (!error)
        error = clcache_gemm_create(no_cache, queue, &self.challenger);
    bool works = !error || because(why, "%s", clcache_strerror(error));
    if (works) {
        self.champion->forced = self.challenger->forced = &self.route;
        gemm_set_config(self.champion, role, &out->best);
        mark_tried(&self, &out->best);
        progress(user);
        works = choose_size(&self, queue, out, why);
    }

    /* A candidate is started only if there is time for one that takes as long as the last. */
    gemm_config candidate;
    for (uint64_t last = 0;
         works && clock_now() + last < deadline && next_candidate(&self, &out->best, &candidate);) {
        uint64_t start = clock_now();
        progress(user);
        try_candidate(&self, &candidate, out);
        last = clock_now() - start;
    }
    product_close(&self.timed);
    product_close(&self.irregular);
    table_free(&self.tried);
    clcache_gemm_destroy(self.champion);
    clcache_gemm_destroy(self.challenger);
    clcache_close(no_cache);
    return works;
}
