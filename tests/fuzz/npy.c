#include "harness/tensors/npy.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Literal) literal = npy_parse((const char *)data, size, &error);
    g_assert((literal == NULL) == (error != NULL));
    return 0;
}
