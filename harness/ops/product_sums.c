#include "harness/ops/product_sums.h"

#include "harness/ops/sum.h"

enum {
    LANES = 8,
    STRIP_ROWS = 4,
    STRIP_COLUMNS = 16,
    THIN_COLUMNS = 4,
    THIN_DEPTH = BLOCK * DEPTH / THIN_COLUMNS
};

static int64_t round_up(int64_t size, int64_t multiple) {
    return (size + multiple - 1) / multiple * multiple;
}

/* Products of f32 and narrower values are exact in double, and their sum has 29 bits to spare. */
ALWAYS_INLINE void add_products(const Block *block, Sums sums, bool magnitudes) {
    for (int64_t row = 0; row < block->rows; row += STRIP_ROWS) {
        for (int64_t column = 0; column < block->columns; column += STRIP_COLUMNS) {
            double strip[STRIP_ROWS][STRIP_COLUMNS] = {0};
            for (int64_t l = 0; l < block->depth; l++) {
                for (int64_t i = 0; i < STRIP_ROWS; i++) {
#pragma omp simd
                    for (int64_t j = 0; j < STRIP_COLUMNS; j++) {
                        double term = block->a[row + i][l] * block->b[l][column + j];
                        strip[i][j] += magnitudes ? fabs(term) : term;
                    }
                }
            }
            for (int64_t i = 0; i < STRIP_ROWS; i++) {
                for (int64_t j = 0; j < STRIP_COLUMNS; j++) {
                    sums[row + i][column + j] += strip[i][j];
                }
            }
        }
    }
}

ALWAYS_INLINE void add_products_compensated(Block *block) {
    int64_t columns = round_up(block->columns, STRIP_COLUMNS);
    for (int64_t i = 0; i < block->rows; i++) {
        for (int64_t l = 0; l < block->depth; l++) {
#pragma omp simd
            for (int64_t j = 0; j < columns; j++) {
                add_compensated(block->a[i][l], block->b[l][j], &block->sum[i][j],
                                &block->residue[i][j]);
            }
        }
    }
}

/* In pairs, where a reduction's own sum would be one long chain. */
ALWAYS_INLINE double lanes_sum(double lanes[LANES]) {
#pragma GCC unroll 4
    for (int64_t half = LANES / 2; half > 0; half /= 2) {
#pragma omp simd
        for (int64_t i = 0; i < half; i++) {
            lanes[i] += lanes[i + half];
        }
    }
    return lanes[0];
}

ALWAYS_INLINE void add_norm(Norms *norms, int64_t index, const double *values, int64_t count,
                            double normal) {
    double squares[LANES] = {0};
    double subnormals[LANES] = {0};
    int64_t l = 0;
    for (; l + LANES <= count; l += LANES) {
#pragma omp simd
        for (int64_t i = 0; i < LANES; i++) {
            double magnitude = fabs(values[l + i]);
            squares[i] += magnitude * magnitude;
            subnormals[i] += magnitude < normal ? magnitude : 0;
        }
    }
    norms->squares[index] += lanes_sum(squares);
    norms->subnormals[index] += lanes_sum(subnormals);
    for (; l < count; l++) {
        norms->squares[index] += values[l] * values[l];
        norms->subnormals[index] += fabs(values[l]) < normal ? fabs(values[l]) : 0;
    }
}

ALWAYS_INLINE void add_norms(Block *block, const Product *product) {
    double b_normal = product->b.dtype->smallest_normal;
    for (int64_t i = 0; i < block->rows; i++) {
        add_norm(&block->a_norms, i, block->a[i], block->depth, product->a.dtype->smallest_normal);
    }
    int64_t columns = round_up(block->columns, STRIP_COLUMNS);
    for (int64_t l = 0; l < block->depth; l++) {
#pragma omp simd
        for (int64_t j = 0; j < columns; j++) {
            double magnitude = fabs(block->b[l][j]);
            block->b_norms.squares[j] += magnitude * magnitude;
            block->b_norms.subnormals[j] += magnitude < b_normal ? magnitude : 0;
        }
    }
}

/* Strips are whole, so what lies past the block's edge must be zero. */
ALWAYS_INLINE void clear_block(Block *block, int64_t depth) {
    size_t row_bytes = (size_t)round_up(block->columns, STRIP_COLUMNS) * sizeof(double);
    for (int64_t i = 0; i < round_up(block->rows, STRIP_ROWS); i++) {
        memset(block->sum[i], 0, row_bytes);
        memset(block->residue[i], 0, row_bytes);
        memset(block->magnitude[i], 0, row_bytes);
        if (i >= block->rows) {
            memset(block->a[i], 0, (size_t)depth * sizeof(double));
        }
    }
    for (int64_t l = 0; l < depth; l++) {
        memset(&block->b[l][(block->columns - 1) / STRIP_COLUMNS * STRIP_COLUMNS], 0,
               STRIP_COLUMNS * sizeof(double));
    }
    block->a_norms = block->b_norms = (Norms){0};
}

static bool needs_compensation(const Product *product, const DataFacts *facts) {
    bool wide = product->a.dtype->id == ASSAY_F64 || product->b.dtype->id == ASSAY_F64 ||
                product->c.dtype->id == ASSAY_F64;
    double reach =
        (double)product->a.columns * facts->largest[PRODUCT_A] * facts->largest[PRODUCT_B];
    return wide && !(facts->integers && reach <= 0x1p53);
}

ALWAYS_INLINE double inner_product(const double *a, const double *b, int64_t count,
                                   bool magnitudes) {
    double lanes[LANES] = {0};
    int64_t l = 0;
    for (; l + LANES <= count; l += LANES) {
#pragma omp simd
        for (int64_t i = 0; i < LANES; i++) {
            lanes[i] += magnitudes ? fabs(a[l + i] * b[l + i]) : a[l + i] * b[l + i];
        }
    }
    double sum = lanes_sum(lanes);
    for (; l < count; l++) {
        sum += magnitudes ? fabs(a[l] * b[l]) : a[l] * b[l];
    }
    return sum;
}

/* With few columns, most of a strip would be zeros, so the vectors run along k instead. */
ALWAYS_INLINE void sum_thin_block(Block *block, const Product *product, const DataFacts *facts,
                                  int64_t row, int64_t column) {
    double *a = (double *)block->a;
    double *b = (double *)block->b;
    for (int64_t start = 0; start < product->a.columns; start += THIN_DEPTH) {
        block->depth = MIN(product->a.columns - start, THIN_DEPTH);

        for (int64_t j = 0; j < block->columns; j++) {
            double *values = b + j * THIN_DEPTH;
            product->b.dtype->load(values, 1, matrix_at(&product->b, start, column + j),
                                   product->b.row_stride, block->depth);
            add_norm(&block->b_norms, j, values, block->depth, product->b.dtype->smallest_normal);
        }
        for (int64_t i = 0; i < block->rows; i++) {
            product->a.dtype->load(a, 1, matrix_at(&product->a, row + i, start),
                                   product->a.column_stride, block->depth);
            add_norm(&block->a_norms, i, a, block->depth, product->a.dtype->smallest_normal);
            for (int64_t j = 0; j < block->columns; j++) {
                block->sum[i][j] += inner_product(a, b + j * THIN_DEPTH, block->depth, false);
                block->magnitude[i][j] +=
                    facts->cancelling ? 0
                                      : inner_product(a, b + j * THIN_DEPTH, block->depth, true);
            }
        }
    }
}

VECTORISED void product_sum_block(Block *block, const Product *product, const DataFacts *facts,
                                  int64_t row, int64_t column) {
    int64_t k = product->alpha.real == 0 ? 0 : product->a.columns;
    bool compensated = needs_compensation(product, facts);
    bool thin = !compensated && block->columns <= THIN_COLUMNS && k >= 32 &&
                llabs(product->a.column_stride) <= llabs(product->a.row_stride);
    clear_block(block, thin ? 0 : MIN(k, DEPTH));
    if (thin) {
        sum_thin_block(block, product, facts, row, column);
        return;
    }
    for (int64_t start = 0; start < k; start += DEPTH) {
        block->depth = MIN(k - start, DEPTH);
        matrix_read(matrix_block(product->a, row, block->rows, start, block->depth), block->a[0],
                    DEPTH);
        matrix_read(matrix_block(product->b, start, block->depth, column, block->columns),
                    block->b[0], BLOCK);
        if (compensated) {
            add_products_compensated(block);
        } else {
            add_products(block, block->sum, false);
        }
        add_norms(block, product);
        if (!facts->cancelling) {
            add_products(block, block->magnitude, true);
        }
    }
}
