/* The elementwise ops of our own kernels, as formulas in a, b and alpha. The SIMD kernels apply
 * them to vectors and the GPU kernels to numbers; each defines MATH(name, x), CHOOSE and CONSTANT.
 */
#ifndef ASSAY_FUNCTIONS_H
#define ASSAY_FUNCTIONS_H

#define SIGMOID(x) (1 / (1 + MATH(exp, -(x))))

#define EACH_FUNCTION(EACH)                                                                        \
    EACH(neg, -a)                                                                                  \
    EACH(abs, MATH(fabs, a))                                                                       \
    EACH(sqrt, MATH(sqrt, a))                                                                      \
    EACH(rsqrt, MATH(rsqrt, a))                                                                    \
    EACH(exp, MATH(exp, a))                                                                        \
    EACH(log, MATH(log, a))                                                                        \
    EACH(sin, MATH(sin, a))                                                                        \
    EACH(cos, MATH(cos, a))                                                                        \
    EACH(tanh, MATH(tanh, a))                                                                      \
    EACH(erf, MATH(erf, a))                                                                        \
    EACH(sigmoid, SIGMOID(a))                                                                      \
    EACH(relu, CHOOSE(a < 0, 0, a))                                                                \
    EACH(gelu, a / 2 * (1 + MATH(erf, CONSTANT(0.70710678118654752440) * a)))                      \
    EACH(gelu_tanh,                                                                                \
         SIGMOID(CONSTANT(1.5957691216057307118) * (a + CONSTANT(0.044715) * a * a * a)) * a)      \
    EACH(silu, a / (1 + MATH(exp, -a)))                                                            \
    EACH(add, a + b)                                                                               \
    EACH(sub, a - b)                                                                               \
    EACH(mul, (a * b))                                                                             \
    EACH(div, a / b)                                                                               \
    EACH(minimum, CHOOSE((a < b) | (a != a), a, b))                                                \
    EACH(maximum, CHOOSE((a > b) | (a != a), a, b))                                                \
    EACH(swiglu, a / (1 + MATH(exp, -a)) * b)                                                      \
    EACH(axpy, alpha != 0 ? alpha * a + b : b)                                                     \
    EACH(scal, (alpha * a))

#define NUMBER_FUNCTION(name, formula) FUNCTION_##name,

enum { EACH_FUNCTION(NUMBER_FUNCTION) FUNCTION_COUNT };

/* What the other kernels that serve several ops are asked to do. */
enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_ASUM, REDUCE_NRM2, REDUCE_MAX, REDUCE_ARGMAX, REDUCE_IAMAX };
enum { ROWS_SOFTMAX, ROWS_RMS_NORM, ROWS_LAYER_NORM };
enum { TRIANGLE_NONE, TRIANGLE_UPPER, TRIANGLE_LOWER };

#endif
