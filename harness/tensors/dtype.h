/* The table of element types: their sizes, precision, poison and conversions to and from double. */
#pragma once

#include "backends/backend.h"
#include "harness/base/error.h"
#include "harness/base/parallel.h"

#include <math.h>

/* Both are signalling NaNs. Arithmetic makes them quiet, so even `padding += 0` shows, and it keeps
 * their payloads, so a NaN in an output tells where it was read. */
typedef enum { POISON_PADDING, POISON_IGNORED, POISON_KINDS } Poison;

typedef struct {
    const char *names[6]; /* the canonical one first */
    const char *numpy;    /* the kind and size in a .npy header, or NULL */
    assay_dtype id;
    int32_t size;      /* bytes; 0 for a type that is only ever declared as arithmetic */
    int32_t precision; /* bits of significand, the hidden one included */
    double smallest_normal;
    double largest;
    uint64_t poison[POISON_KINDS];
    uint64_t payload_mask;
    /* Strides are in elements. `store` rounds once, to nearest even. */
    void (*load)(double *target, int64_t target_stride, const void *source, int64_t source_stride,
                 int64_t count);
    void (*store)(void *target, int64_t target_stride, const double *source, int64_t count);
} Dtype;

/* NULL for ASSAY_NO_DTYPE and for a number that is no type. */
const Dtype *dtype_of(assay_dtype id);

/* Finds a type by any of its names. `stored` leaves out those that no operand can have. */
const Dtype *dtype_named(const char *name, bool stored, GError **error);

/* The types that an operand can have are those with ids from 1 to this. */
int32_t dtype_stored_count(void);

/* Whether every value of `narrow` is also one of `wide`. */
bool dtype_holds(const Dtype *wide, const Dtype *narrow);

static inline double dtype_unit_roundoff(const Dtype *dtype) {
    return 1 / (double)(INT64_C(1) << dtype->precision);
}

static inline double dtype_smallest_subnormal(const Dtype *dtype) {
    return dtype->smallest_normal * (2 * dtype_unit_roundoff(dtype));
}

static inline uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The power of two at or below a magnitude, and no less than `floor`. */
static inline double binade(double magnitude, double floor) {
    double power = double_from_bits(double_bits(magnitude) & UINT64_C(0x7ff0000000000000));
    return power > floor ? power : floor;
}

/* Adding a power of two whose last place is the type's makes the hardware do the rounding. */
ALWAYS_INLINE double round_narrow(double value, int32_t precision, double smallest_normal,
                                  double largest) {
    double magnitude = fabs(value) > 2 * largest ? 2 * largest : fabs(value);
    double shifter = binade(magnitude, smallest_normal) * (double)(INT64_C(1) << (53 - precision));
    double rounded = (magnitude + shifter) - shifter;
    return copysign(rounded > largest ? HUGE_VAL : rounded, value);
}

/* The nearest value of the type, ties to even; infinite past its range. */
ALWAYS_INLINE double dtype_round(const Dtype *dtype, double value) {
    return dtype->id == ASSAY_F64
               ? value
               : round_narrow(value, dtype->precision, dtype->smallest_normal, dtype->largest);
}

/* One element's raw bits. */
uint64_t dtype_bits(const Dtype *dtype, const void *element);

void dtype_poison(const Dtype *dtype, Poison poison, void *target, size_t bytes);

/* The offset of the first element that is not POISON_PADDING, or `bytes` if all are. */
size_t dtype_find_unpoisoned(const Dtype *dtype, const void *source, size_t bytes);
