#include "backends/common/library.h"
#include "backends/cuda/runtime.h"

#include <cuda.h>
#include <limits.h>

assay_status toolkit_load(const char *stem, const char *const *names, void *table,
                          assay_message *message) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, TOOLKIT "/lib64/lib%s.so.%d", stem, CUDA_VERSION / 1000);
    if (library_load(strrchr(path, '/') + 1, names, table, message) == ASSAY_OK) {
        return ASSAY_OK;
    }
    return library_load(path, names, table, &(assay_message){0});
}
