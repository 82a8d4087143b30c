#include "matmul/tuner.h"

#include "base/clock.h"
#include "base/table.h"

#include <string.h>

enum { CHECK_EFFORT = 1 << 24, TIMING_BUDGET = 30000000, LONGEST_PRODUCT = 100000000, DUEL_ROUNDS = 5 };

/* Less than this is within the noise of a machine that has other work. */
static const double worthwhile_gain = 1.02;

typedef struct {
    gemm_route route;
    clcache_gemm *champion, *challenger;
    checked_product timed;
    checked_product awkward; /* partial tiles and both transposes */
    table seen;              /* the options of every variant so far */
} search;

static bool gives_right_result(const search *self, clcache_gemm *gemm, checked_product *product, reason *why)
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

/* 0 if it fails. */
static double speed_of(search *self, clcache_gemm *gemm)
{
    uint64_t time;
    return product_time(&self->timed, product_multiply, gemm, TIMING_BUDGET, &time)
               ? 0
               : product_gflops(&self->timed, time);
}

/* Grows to the role's typical size, as far as the device is fast enough for it. */
static bool choose_size(search *self, cl_command_queue queue, search_result *out, reason *why)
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
    return product_open(&self->awkward, queue, odd, why);
}

/* Marks a variant as seen; false if it was already. */
static bool first_sight(search *self, const gemm_variant *variant, bool mark)
{
    gemm_options options = variant_options(self->route.role, variant, &self->champion->profile.limits);
    bool first = !table_get(&self->seen, span_of(options.text), NULL);
    if (mark)
        table_set(&self->seen, span_of(options.text), true);
    return first;
}

/* The untried variant with the least change from the best: the sum of the ratios by which parameters move. */
static bool next_candidate(search *self, const gemm_variant *best, gemm_variant *next)
{
    double nearest = 0;
    gemm_variant each;
    for (size_t i = 0; variant_at(self->route.role, i, &each); i++) {
        double distance = 0;
        for (size_t j = 0; j < NUM_PARAMETERS; j++) {
            double ratio = each.of[j] && best->of[j] ? (double)each.of[j] / best->of[j] : 2;
            distance += each.of[j] == best->of[j] ? 0 : ratio > 1 ? ratio : 1 / ratio;
        }
        if ((nearest == 0 || distance < nearest) &&
            variant_valid(self->route.role, &each, &self->champion->profile.limits) &&
            first_sight(self, &each, false)) {
            nearest = distance;
            *next = each;
        }
    }
    return nearest > 0 && first_sight(self, next, true);
}

/* They take turns, and the challenger must win every round. Gives its least gain, or 0. */
static double duel(search *self)
{
    double least = 0;
    for (int round = 0; round < DUEL_ROUNDS; round++) {
        double gain = speed_of(self, self->challenger) / speed_of(self, self->champion);
        if (!(gain > worthwhile_gain))
            return 0;
        least = round == 0 || gain < least ? gain : least;
    }
    return least;
}

static void try_candidate(search *self, const gemm_variant *candidate, search_result *out)
{
    gemm_use_variant(self->challenger, self->route.role, candidate);
    out->tried++;
    if (!gives_right_result(self, self->challenger, &self->awkward, NULL) ||
        !gives_right_result(self, self->challenger, &self->timed, NULL)) {
        out->rejected++;
        return;
    }
    double gain = duel(self);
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
    search self = {.route = {role, .slices = 1}};
    clcache *nowhere = NULL;
    int error = clcache_open(&(clcache_options){.mode = CLCACHE_MODE_OFF}, &nowhere);
    if (!error)
        error = clcache_gemm_create(nowhere, queue, &self.champion);
    if (!error)
        error = clcache_gemm_create(nowhere, queue, &self.challenger);
    bool sound = !error || because(why, "%s", clcache_strerror(error));
    if (sound) {
        self.champion->forced = self.challenger->forced = &self.route;
        gemm_use_variant(self.champion, role, &out->best);
        first_sight(&self, &out->best, true);
        progress(user);
        sound = choose_size(&self, queue, out, why);
    }

    gemm_variant candidate;
    for (uint64_t last = 0;
         sound && clock_now() + last < deadline && next_candidate(&self, &out->best, &candidate);) {
        uint64_t start = clock_now();
        progress(user);
        try_candidate(&self, &candidate, out);
        last = clock_now() - start;
    }
    product_close(&self.timed);
    product_close(&self.awkward);
    table_free(&self.seen);
    clcache_gemm_destroy(self.champion);
    clcache_gemm_destroy(self.challenger);
    clcache_close(nowhere);
    return sound;
}
