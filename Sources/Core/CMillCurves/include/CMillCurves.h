// ECDSA verification, a signature in each lane of a vector. See docs/kernels.md.
// Nothing here runs in constant time: it is for public data only.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// The storage is the number's 48 big-endian bytes.
typedef struct {
    uint64_t storage[6];
} mill_number;

typedef struct {
    mill_number x, y;
} mill_point;

/// The digest is already cut to the curve's width.
typedef struct {
    mill_number digest, r, s;
} mill_signature;

typedef enum __attribute__((enum_extensibility(closed))) {
    /// An input was out of range or off the curve, or the sum met a case that the formulas leave out.
    mill_undecided,
    /// Undecided too: the precomputed points are off the curve, or related as no key's are.
    mill_damaged,
    mill_refused,
    mill_accepted,
} mill_answer;

/// Multiples of one point, for the kernel and curve that made them.
typedef struct mill_table mill_table;
void mill_table_free(mill_table *table);

typedef struct {
    /// A null `point` means the generator. Returns null if the point is not on the curve.
    /// Each further bit of `window_bits` saves a few additions, and nearly doubles the table.
    mill_table *(*make_table)(const mill_point *point, int window_bits);
    void (*verify_by_table)(const mill_table *generator, const mill_table *key, const mill_signature *signatures,
                            size_t count, mill_answer *answers);

    /// For tests of the limb bounds. Takes the limbs of a Jacobian X, Y, Z, Z² and an affine x, y, in Montgomery form.
    /// Gives those four of the first point doubled, then of the two points' sum, as plain numbers.
    /// Returns whether the limbs of these results were within the bounds again.
    bool (*probe)(const int64_t *limbs, mill_number *results);
    int limb_bits, limb_count;
} mill_curve_kernel;

/// 2^52, 2^104, 2^156 and 2^208 times a P-256 key. The storage is x and then y of each, in 32 big-endian bytes.
typedef struct {
    uint64_t storage[32];
} mill_precomputed;

/// How the sums of a batch are held. Both give the same answers, but either may leave undecided what the other decides.
typedef enum __attribute__((enum_extensibility(closed))) {
    mill_steps_jacobian,
    /// Fewer products, but over a hundred inversions for the batch.
    mill_steps_affine,
} mill_steps;

/// The most signatures under devices' keys that one call takes.
enum { mill_batch_max = 512 };

/// Scratch memory, for the kernel that made it and one thread at a time. It holds nothing from one call to the next.
typedef struct mill_workspace mill_workspace;
void mill_workspace_free(mill_workspace *workspace);

/// For tests of the limb bounds: what the steps make of the affine points A and T.
typedef struct {
    /// A + T, A − T, 2A, 2A + T and 2A − T, by affine steps.
    mill_point sum, difference, doubled, doubled_plus, doubled_minus;
    /// A + T and A − T, as the comb's sums are made.
    mill_point comb_sum, comb_difference;
    /// The same limbs taken as a Jacobian X, 2Y, Z and Z², and doubled: the first two of those, and the last two.
    mill_point jacobian_xy, jacobian_z;
} mill_step_results;

/// For P-256 keys that have no table.
typedef struct {
    mill_workspace *(*make_workspace)(void);
    /// The precomputed points of a key off the curve are meaningless.
    void (*precompute)(const mill_point *keys, size_t count, mill_precomputed *precomputed);
    /// Checks that the precomputed points are on the curve, but not that they belong to their key.
    void (*verify)(mill_workspace *workspace, mill_steps steps, const mill_table *generator, const mill_point *keys,
                   const mill_precomputed *precomputed, const mill_signature *signatures, size_t count,
                   mill_answer *answers);

    /// For tests of the limb bounds. Takes the limbs of the affine points A and T, in Montgomery form.
    /// Returns false if a denominator was zero, or if the limbs of a result were out of bounds.
    bool (*probe)(const int64_t *limbs, mill_step_results *results);
} mill_device_kernel;

typedef struct {
    const char *name;
    mill_curve_kernel p256, p384;
    mill_device_kernel devices;
    /// A vector costs the same however few of its lanes are used. OpenSSL is quicker for fewer devices' keys than this.
    size_t devices_min;
    /// Affine steps are quicker than Jacobian ones from this many devices' keys on.
    size_t affine_min;
} mill_kernel;

/// These fill in `kernel`, if both the CPU and the operating system support its instructions.
bool mill_kernel_ifma(mill_kernel *kernel);
bool mill_kernel_avx2(mill_kernel *kernel);

/// For tests, on any CPU: the IFMA kernel with its two multiply instructions emulated.
bool mill_kernel_emulated(mill_kernel *kernel);

/// False in a debug build, where the kernels are right but slower than OpenSSL.
bool mill_kernels_are_optimized(void);
