/* Prints the largest error of simd's own f32 functions over every f32, in units in the last place.
 */
#include "backends/simd/functions.h"

static double error_of(float got, double value) {
    if (got == (float)value || (isnan(got) && isnan(value))) {
        return !signbit(got) == !signbit(value) || isnan(got) ? 0 : HUGE_VAL;
    }
    double error = fabs((double)got - value) / ldexp(1, ilogb(fmax(fabs(value), 0x1p-126)) - 23);
    return isnan(error) ? HUGE_VAL : error;
}

INLINE void measure(const char *name, Vector (*ours)(Vector), double (*truth)(double)) {
    double largest = 0;
    float worst = 0;
    for (int64_t bits = INT32_MIN; bits <= INT32_MAX; bits += LANES) {
        Vector x = (Vector)((Lanes){EACH_LANE(+)} + (Lane)bits);
        Vector y = ours(x);
        for (int64_t lane = 0; lane < LANES; lane++) {
            double error = error_of(y[lane], truth((double)x[lane]));
            worst = error > largest ? x[lane] : worst;
            largest = error > largest ? error : largest;
        }
    }
    printf("%s: %.2f at %.9g\n", name, largest, (double)worst);
}

int main(void) {
    measure("exp", vector_exp, exp);
    measure("tanh", vector_tanh, tanh);
    measure("erf", vector_erf, erf);
    measure("log", vector_log, log);
    return 0;
}
