#include "harness/tensors/literal.h"

#include "harness/base/random.h"

void literal_seal(Literal *literal) {
    literal->hash = random_key_of(literal->shape, (size_t)literal->rank * sizeof(int64_t));
    literal->whole = true;
    for (int64_t i = 0; i < literal->count; i++) {
        double value = literal->values[i];
        literal->whole &= isfinite(value) && value == floor(value);
        literal->lowest = fmin(literal->lowest, value);
        literal->highest = fmax(literal->highest, value);
        literal->hash = random_at(literal->hash, double_bits(isnan(value) ? (double)NAN : value));
        if (isfinite(value) && fabs(value) > literal->largest) {
            literal->largest = fabs(value);
        }
    }
}

void literal_free(Literal *literal) {
    g_free(literal->values);
    g_free(literal->path);
    g_free(literal);
}
