// Lets tests run the affine steps, the making of a comb's sums and the repeated doubling on limbs that they choose.

#pragma once

#include "affine_steps.h"
#include "comb.h"
#include "doublings.h"
#include "probe.h"

static bool report(const affine *point, lanes is_usable, mill_point *result) {
    *result = (mill_point){plain_in_first_lane(point->x), plain_in_first_lane(point->y)};
    return !any(~is_usable) && is_within_bounds(&point->x) && is_within_bounds(&point->y);
}

/// Three vectors take the step, so that the inversion multiplies a leaf by a leaf, and a leaf by a node.
static bool probe_step(void (*step)(accumulators), affine sum, signed_point addend, mill_point *result) {
    enum { COUNT = 3 };
    accumulator each[COUNT];
    element tree[2 * COUNT];
    for (int v = 0; v < COUNT; v++) each[v] = (accumulator){.sum = sum, .addend = addend, .is_usable = broadcast(-1)};
    step((accumulators){each, COUNT, tree});
    return report(&each[COUNT - 1].sum, each[COUNT - 1].is_usable, result);
}

static bool probe_steps(const int64_t *limbs, mill_step_results *results) {
    need_constants();
    element inputs[4];
    for (int i = 0; i < 4 * LIMB_COUNT; i++) inputs[i / LIMB_COUNT].limb[i % LIMB_COUNT] = broadcast(limbs[i]);
    const affine a = {inputs[0], inputs[1]}, t = {inputs[2], inputs[3]};
    const signed_point plus_t = {t, broadcast(0)}, minus_t = {t, broadcast(-1)};

    bool is_sound = probe_step(add_all, a, plus_t, &results->sum);
    is_sound &= probe_step(add_all, a, minus_t, &results->difference);
    is_sound &= probe_step(double_all, a, plus_t, &results->doubled);
    is_sound &= probe_step(double_and_add_all, a, plus_t, &results->doubled_plus);
    is_sound &= probe_step(double_and_add_all, a, minus_t, &results->doubled_minus);

    comb_points made = {.point = {a, t}, .is_sound = broadcast(-1)};
    element tree[2];
    add_and_subtract(&made, 1, &(pairing){.a = 0, .b = 1, .sum = 2, .difference = 3}, 1, tree);
    is_sound &= report(&made.point[2], made.is_sound, &results->comb_sum);
    is_sound &= report(&made.point[3], made.is_sound, &results->comb_difference);

    jacobian doubled = {inputs[0], inputs[1], inputs[2], inputs[3]};
    double_with_twice_y(&doubled, 1);
    is_sound &= report(&(affine){doubled.x, doubled.y}, broadcast(-1), &results->jacobian_xy);
    is_sound &= report(&(affine){doubled.z, doubled.zz}, broadcast(-1), &results->jacobian_z);
    return is_sound;
}
