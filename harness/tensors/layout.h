/* Where a tensor's elements lie in memory, and ways to walk over them. */
#pragma once

#include "harness/tensors/dtype.h"

/* Bytes counted from the tensor's lowest element. */
typedef struct {
    size_t start;
    size_t size;
} Extent;

/* A tensor's elements in order of rising address, as equal runs. Axes that have one element or no
 * stride are left out, and axes that continue each other are joined. */
typedef struct {
    size_t span;   /* bytes from the lowest element to the end of the highest */
    size_t origin; /* bytes from the lowest element to element [0, ..., 0] */
    int64_t run_count;
    int32_t rank; /* at least 1; axis 0 is the run */
    int64_t shape[ASSAY_MAX_RANK];
    int64_t strides[ASSAY_MAX_RANK]; /* positive and rising */
    int32_t element_size;
    bool aliased;       /* two indices may name one element */
    int32_t dense_rank; /* the axes from here on skip so far that memory between is left alone */
} Footprint;

/* The last two axes of a tensor, at one index of the axes before them. */
typedef struct {
    const Dtype *dtype;
    char *data;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} Matrix;

int64_t tensor_element_count(const assay_tensor *tensor);

/* The count of matrices: the product of all axes but the last two. */
int64_t tensor_matrix_count(const assay_tensor *tensor);

Matrix tensor_matrix(const assay_tensor *tensor, int64_t index);

/* The indices of the `position`th element, in logical order. */
void tensor_unravel(const assay_tensor *tensor, int64_t position, int64_t indices[ASSAY_MAX_RANK]);

/* The address of the `position`th element, in logical order. */
char *tensor_element(const assay_tensor *tensor, int64_t position);

/* Doubles in logical order, as a tensor of the same name and shape as another. */
assay_tensor tensor_of_doubles(const assay_tensor *like, double *values);

/* Copy all elements to and from doubles in logical order. */
void tensor_read(const assay_tensor *tensor, double *values);
void tensor_write(const assay_tensor *tensor, const double *values);

static inline char *matrix_at(const Matrix *matrix, int64_t row, int64_t column) {
    return matrix->data +
           (row * matrix->row_stride + column * matrix->column_stride) * matrix->dtype->size;
}

static inline Matrix matrix_block(Matrix matrix, int64_t row, int64_t rows, int64_t column,
                                  int64_t columns) {
    matrix.data = matrix_at(&matrix, row, column);
    matrix.rows = rows;
    matrix.columns = columns;
    return matrix;
}

static inline Matrix matrix_transposed(Matrix matrix) {
    return (Matrix){matrix.dtype, matrix.data,          matrix.columns,
                    matrix.rows,  matrix.column_stride, matrix.row_stride};
}

/* Reads the matrix into rows of doubles that begin `row_stride` apart. */
void matrix_read(Matrix matrix, double *values, int64_t row_stride);

Footprint footprint_of(const assay_tensor *tensor);

/* Bytes from the lowest element to the start of a run. */
size_t footprint_run_start(const Footprint *footprint, int64_t run);

static inline bool footprint_is_sparse(const Footprint *footprint) {
    return footprint->dense_rank < footprint->rank;
}

/* The stretches of memory that hold elements, with a little padding around each: one, unless the
 * footprint is sparse. They are disjoint and rise. The caller frees the array of Extent. */
GArray *footprint_extents(const Footprint *footprint);

/* The memory that the extents occupy, in whole pages if there are several. */
double footprint_resident_bytes(const Footprint *footprint);
