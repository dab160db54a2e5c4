#include "backends/blas/routines.h"

/* A pointer, and its leading dimension or increment. */
#define ARRAY void *, BlasInteger

/* Runs `statement` with alpha and beta as the routine takes them, which is as Scalar. */
#define WITH_SCALARS(blas, statement)                                                              \
    do {                                                                                           \
        if ((blas)->dtype == ASSAY_F32) {                                                          \
            AS(float, (blas)->alpha.narrow[0], (blas)->beta.narrow[0], statement)                  \
        } else if ((blas)->dtype == ASSAY_F64) {                                                   \
            AS(double, (blas)->alpha.wide[0], (blas)->beta.wide[0], statement)                     \
        } else {                                                                                   \
            AS(const void *, &(blas)->alpha, &(blas)->beta, statement)                             \
        }                                                                                          \
    } while (0)
#define AS(Type, first, second, statement)                                                         \
    typedef __typeof__(Type) Scalar;                                                               \
    Scalar alpha = first;                                                                          \
    __attribute__((unused)) Scalar beta = second;                                                  \
    statement;

#define CALL(parameters, ...) WITH_SCALARS(blas, ((void(*) parameters)routine)(__VA_ARGS__))

static inline void call_with_scalars(void *routine, const BlasCall *blas, void *a, void *b,
                                     void *c) {
    int order = CBLAS_ROW_MAJOR + !blas->row_major;
    int form = CBLAS_AS_IS + (int)blas->a.form;
    int uplo = CBLAS_UPPER + blas->lower;
    switch (blas->routine) {
    case BLAS_GEMM:
        CALL((int, int, int, BlasInteger, BlasInteger, BlasInteger, Scalar, ARRAY, ARRAY, Scalar,
              ARRAY),
             order, form, CBLAS_AS_IS + (int)blas->b.form, blas->m, blas->n, blas->k, alpha, a,
             blas->a.step, b, blas->b.step, beta, c, blas->c.step);
        break;
    case BLAS_GEMV:
        CALL((int, int, BlasInteger, BlasInteger, Scalar, ARRAY, ARRAY, Scalar, ARRAY), order, form,
             blas->m, blas->n, alpha, a, blas->a.step, b, blas->b.step, beta, c, blas->c.step);
        break;
    case BLAS_GER:
        CALL((int, BlasInteger, BlasInteger, Scalar, ARRAY, ARRAY, ARRAY), order, blas->m, blas->n,
             alpha, a, blas->a.step, b, blas->b.step, c, blas->c.step);
        break;
    case BLAS_SYRK:
        CALL((int, int, int, BlasInteger, BlasInteger, Scalar, ARRAY, Scalar, ARRAY), order, uplo,
             form, blas->n, blas->k, alpha, a, blas->a.step, beta, c, blas->c.step);
        break;
    case BLAS_TRSM:
        CALL((int, int, int, int, int, BlasInteger, BlasInteger, Scalar, ARRAY, ARRAY), order,
             CBLAS_LEFT + blas->right, uplo, form, CBLAS_NON_UNIT + blas->unit, blas->m, blas->n,
             alpha, a, blas->a.step, c, blas->c.step);
        break;
    case BLAS_AXPY:
        CALL((BlasInteger, Scalar, ARRAY, ARRAY), blas->n, alpha, a, blas->a.step, c, blas->c.step);
        break;
    default:
        CALL((BlasInteger, Scalar, ARRAY), blas->n, alpha, c, blas->c.step);
        break;
    }
}

/* A routine of one vector ignores the arguments for a second. */
#define RESULT(Type)                                                                               \
    ((Type(*)(BlasInteger, ARRAY, ARRAY))routine)(blas->n, a, blas->a.step, b, blas->b.step)

static void call_for_result(void *routine, const BlasCall *blas, void *a, void *b, void *c) {
    if (blas->routine == BLAS_DOT && is_complex(blas->dtype)) {
        ((void (*)(BlasInteger, ARRAY, ARRAY, void *))routine)(blas->n, a, blas->a.step, b,
                                                               blas->b.step, c);
    } else if (blas->routine == BLAS_IAMAX) {
        *(int32_t *)c = RESULT(int32_t);
    } else if (blas->dtype == ASSAY_F32 || blas->dtype == ASSAY_C64) {
        *(float *)c = RESULT(float);
    } else {
        *(double *)c = RESULT(double);
    }
}

static void point(const BlasCall *blas, const assay_problem *problem, int64_t member, void **at) {
    const BlasOperand operands[] = {blas->a, blas->b, blas->c};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        at[i] = element_at(&problem->operands[operands[i].index],
                           blas_call_offset(blas, problem, operands[i], member));
    }
}

static inline void call_at(const Call *call, void *const *at) {
    if (blas_has_result(&call->blas)) {
        call_for_result(call->routine, &call->blas, at[0], at[1], at[2]);
    } else {
        call_with_scalars(call->routine, &call->blas, at[0], at[1], at[2]);
    }
}

/* A small product takes 60 ns, so even finding its operands would show in its time. */
static void run_once(const Call *call, const assay_problem *problem) {
    (void)problem;
    call_at(call, call->first);
}

static void run_each(const Call *call, const assay_problem *problem) {
    for (int64_t member = 0; member < call->blas.count; member++) {
        void *at[COUNT_OF(call->first)];
        point(&call->blas, problem, member, at);
        call_at(call, at);
    }
}

assay_status plan_routine(const Cblas *cblas, const assay_problem *problem, Call *call,
                          assay_message *message) {
    BlasCall *blas = &call->blas;
    *blas = blas_call_of(problem);
    if (*blas->name == '\0') {
        return assay_say(message, ASSAY_UNSUPPORTED,
                         blas->routine == BLAS_NONE ? "CBLAS has no such routine"
                                                    : CBLAS_LACKS_TYPES);
    }

    call->routine =
        cblas_routine(cblas, blas->name,
                      blas->routine == BLAS_DOT && is_complex(blas->dtype) ? "_sub" : "", message);
    assay_status status = call->routine != NULL
                              ? blas_call_lay_out(blas, problem, cblas->largest, message)
                              : ASSAY_UNSUPPORTED;
    if (status == ASSAY_OK && problem->operands[0].data != NULL) {
        point(blas, problem, 0, call->first);
    }
    call->run = blas->count == 1 ? run_once : run_each;
    return status;
}
