/* The mathematics of alpha A B + beta C: its true value, its error limit and data to test it on. */
#pragma once

#include "harness/ops/op.h"

enum { PRODUCT_A, PRODUCT_B, PRODUCT_C };

/* One matrix of a batch. */
typedef struct {
    Matrix a, b, c;
    double alpha, beta;
} Product;

/* Operands a, b and c, whose batch axes divide c's, and the keys alpha and beta. */
Product product_of(const assay_problem *problem, int64_t matrix);

/* The least power of two that makes alpha and beta integers. */
double product_denominator(const Product *product);

bool product_data(const Product *product, Recipe recipe, int32_t variant, Fill *fills);
void product_evaluate(const Product *product, const DataFacts *facts, Tile tile,
                      const Expected *expected);
Allowance product_allow(const Product *product, const DataFacts *facts,
                        const assay_arithmetic *arithmetic);

extern const Screen product_screen;
