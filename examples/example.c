/* A backend shaped like a device, with memory of its own, that multiplies f32 matrices.
 *
 *     cc -O2 -shared -fPIC example.c -o example.so $(pkg-config --cflags assay)
 *     assay run conformance --op matmul --dtype f32 -b ./example.so
 */
#include <assay/backend.h>

#include <stdlib.h>

static assay_status open_device(const assay_config *config, void **self,
                                assay_description *description, assay_message *message) {
    (void)config;
    (void)message;
    *self = NULL; /* your context, which every other callback is given */
    assay_set_text(description->library, "example");
    assay_set_text(description->version, "1.0");
    return ASSAY_OK;
}

/* Decline what you cannot do. If you take a shortcut, declare it in `arithmetic`. */
static assay_status query(void *self, const assay_problem *problem, assay_arithmetic *arithmetic,
                          assay_message *message) {
    (void)self;
    (void)arithmetic;
    if (!assay_is_op(problem, "matmul")) {
        return assay_say(message, ASSAY_UNSUPPORTED, "the example has only matmul");
    }
    for (int32_t i = 0; i < problem->operand_count; i++) {
        if (problem->operands[i].dtype != ASSAY_F32 || problem->operands[i].rank != 2) {
            return assay_say(message, ASSAY_UNSUPPORTED, "the example takes single f32 matrices");
        }
    }
    return ASSAY_OK;
}

static assay_status allocate(void *self, size_t size, void **buffer, assay_message *message) {
    (void)self;
    *buffer = malloc(size);
    return *buffer != NULL ? ASSAY_OK
                           : assay_say(message, ASSAY_UNSUPPORTED, "the device is too small");
}

static void deallocate(void *self, void *buffer) {
    (void)self;
    free(buffer);
}

static assay_status upload(void *self, void *buffer, size_t offset, const void *source, size_t size,
                           assay_message *message) {
    (void)self;
    (void)message;
    memcpy((char *)buffer + offset, source, size);
    return ASSAY_OK;
}

static assay_status download(void *self, void *buffer, size_t offset, void *target, size_t size,
                             assay_message *message) {
    (void)self;
    (void)message;
    memcpy(target, (char *)buffer + offset, size);
    return ASSAY_OK;
}

/* Strides are in elements, and may be zero, negative or huge. */
static float *at(const assay_tensor *matrix, int64_t row, int64_t column) {
    float *first = (float *)((char *)matrix->buffer + matrix->offset);
    return first + row * matrix->strides[0] + column * matrix->strides[1];
}

/* A real device would only queue the work here. With a zero scalar, its operands are not read. */
static assay_status run(void *self, const assay_problem *problem, void *plan,
                        assay_message *message) {
    (void)self;
    (void)plan;
    (void)message;
    const assay_tensor *a = &problem->operands[0];
    const assay_tensor *b = &problem->operands[1];
    const assay_tensor *c = &problem->operands[2];
    float alpha = (float)assay_find_key(problem, "alpha")->real;
    float beta = (float)assay_find_key(problem, "beta")->real;
    for (int64_t i = 0; i < c->shape[0]; i++) {
        for (int64_t j = 0; j < c->shape[1]; j++) {
            float sum = 0;
            for (int64_t l = 0; alpha != 0 && l < a->shape[1]; l++) {
                sum += *at(a, i, l) * *at(b, l, j);
            }
            *at(c, i, j) = alpha * sum + (beta != 0 ? beta * *at(c, i, j) : 0);
        }
    }
    return ASSAY_OK;
}

/* Returns once all queued work is done. */
static assay_status wait_for_device(void *self, assay_message *message) {
    (void)self;
    (void)message;
    return ASSAY_OK;
}

const assay_backend assay_module = {
    .version = ASSAY_BACKEND_VERSION,
    .summary = "An example of a device.",
    .open = open_device,
    .query = query,
    .run = run,
    .wait = wait_for_device,
    .allocate = allocate,
    .deallocate = deallocate,
    .upload = upload,
    .download = download,
};
