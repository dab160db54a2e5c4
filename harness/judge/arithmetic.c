#include "harness/judge/arithmetic.h"

assay_arithmetic arithmetic_default(const assay_problem *problem) {
    return (assay_arithmetic){.accumulator = problem_working_type(problem)->id};
}

static bool is_accepted(const Dtype *declared, const Dtype *compute) {
    return compute != NULL && dtype_holds(declared, compute);
}

bool arithmetic_check(const assay_problem *problem, const Dtype *compute, Verdict *verdict) {
    const Dtype *accumulator = dtype_of(verdict->arithmetic.accumulator);
    const Dtype *operands = dtype_of(verdict->arithmetic.operands);
    if (accumulator == NULL ||
        (operands == NULL && verdict->arithmetic.operands != ASSAY_NO_DTYPE)) {
        verdict_set(verdict, STATUS_ERROR, REASON_BACKEND_ERROR,
                    "the backend declares its arithmetic in an unknown type");
        return false;
    }
    verdict->declared = true;
    const Dtype *weak = NULL;
    if (operands != NULL && !is_accepted(operands, compute)) {
        weak = operands;
        for (int32_t i = 0; i < problem->operand_count; i++) {
            weak = dtype_holds(operands, dtype_of(problem->operands[i].dtype)) ? NULL : weak;
        }
    }
    if (!dtype_holds(accumulator, problem_working_type(problem)) &&
        !is_accepted(accumulator, compute)) {
        weak = accumulator;
    }
    if (weak != NULL) {
        verdict_set(verdict, STATUS_FAIL, REASON_WEAK_ARITHMETIC,
                    "the backend declares %s %s, which is too narrow for this case; add compute=%s "
                    "to its -b option to accept that",
                    weak->names[0], weak == accumulator ? "sums" : "operands", weak->names[0]);
    }
    return weak == NULL;
}

char *arithmetic_describe(const assay_arithmetic *arithmetic) {
    const Dtype *operands = dtype_of(arithmetic->operands);
    return g_strconcat(dtype_of(arithmetic->accumulator)->names[0], operands != NULL ? ", " : "",
                       operands != NULL ? operands->names[0] : "",
                       operands != NULL ? " operands" : "",
                       arithmetic->truncates ? ", truncating" : "",
                       arithmetic->flushes_subnormals ? ", flushes subnormals" : "", NULL);
}
