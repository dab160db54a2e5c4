/* An operand's memory, byte for byte: its elements, and poison in the padding between them.
 *
 * An image is the runner's private master. Copies of it elsewhere are named by the address of their
 * lowest element. Only its extents are ever touched, so huge strides cost a few pages. */
#pragma once

#include "harness/tensors/footprint.h"

#define NO_DIFFERENCE SIZE_MAX

typedef struct {
    const Dtype *whole;
    const Dtype *dtype; /* of its parts */
    Footprint footprint;
    GArray *extents;
    char *bytes;
    size_t pooled; /* the size of its memory, if that is from the pool */
} Image;

/* Allocates the image, poisons its padding, and points the tensor's `data` into it. */
bool image_init(Image *image, assay_tensor *tensor, GError **error);
void image_clear(Image *image);

/* Copies between any two places that have this image's layout. */
void image_copy(const Image *image, char *target, const char *source);

/* The offset of the first byte at which `copy` differs from the image, or NO_DIFFERENCE. */
size_t image_find_difference(const Image *image, const char *copy);

/* Of the bytes of any place that has this image's layout. It is never 0. */
uint64_t image_hash(const Image *image, const char *copy);

/* The offset of the first padding in `copy` that is no longer poison, or NO_DIFFERENCE. The
 * elements must not be aliased. */
size_t image_find_spoilt_padding(const Image *image, const char *copy);

/* Whether an element covers the byte at `offset`. */
bool image_has_element_at(const Image *image, size_t offset);
