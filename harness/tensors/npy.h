/* Reads and writes NumPy's .npy files. */
#pragma once

#include "harness/tensors/literal.h"

/* Takes floats, complex numbers, integers and booleans, in either byte order and either axis order.
 */
Literal *npy_parse(const char *bytes, size_t size, GError **error);
Literal *npy_load(const char *path, GError **error);

/* A type that NumPy lacks is saved as f32, which holds it exactly, and a block format as bytes. */
bool npy_save(const char *path, const assay_tensor *tensor, GError **error);
