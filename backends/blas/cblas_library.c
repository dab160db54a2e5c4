#include "backends/blas/cblas_library.h"

#include "backends/common/basics.h"
#include "backends/common/library.h"

#include <dlfcn.h>

void *cblas_routine(const Cblas *cblas, const char *stem, const char *suffix,
                    assay_message *message) {
    char name[ASSAY_TEXT_SIZE];
    (void)snprintf(name, sizeof name, "cblas_%s%s", stem, suffix);
    void *routine = dlsym(cblas->handle, name);
    if (routine == NULL) {
        assay_say(message, ASSAY_UNSUPPORTED, "the library has no %s", name);
    }
    return routine;
}

/* Each `describe` is false if the library is another. */

static bool describe_openblas(const Cblas *cblas, assay_description *description) {
    const char *(*configuration)(void) = dlsym(cblas->handle, "openblas_get_config");
    const char *(*core)(void) = dlsym(cblas->handle, "openblas_get_corename");
    int (*threads)(void) = dlsym(cblas->handle, "openblas_get_num_threads");
    if (configuration == NULL || core == NULL || threads == NULL) {
        return false;
    }
    assay_set_text(description->library, "OpenBLAS");
    (void)sscanf(configuration(), "OpenBLAS %255s", description->version);
    assay_set_text(description->kernel, core());
    assay_add_property(description, "configuration", configuration());
    assay_add_number(description, "threads", threads());
    return true;
}

static bool describe_blis(const Cblas *cblas, assay_description *description) {
    const char *(*version)(void) = dlsym(cblas->handle, "bli_info_get_version_str");
    void (*start)(void) = dlsym(cblas->handle, "bli_init");
    int (*architecture)(void) = dlsym(cblas->handle, "bli_arch_query_id");
    const char *(*name_of)(int) = dlsym(cblas->handle, "bli_arch_string");
    if (version == NULL) {
        return false;
    }
    assay_set_text(description->library, "BLIS");
    assay_set_text(description->version, version());
    if (start != NULL && architecture != NULL && name_of != NULL) {
        start();
        assay_set_text(description->kernel, name_of(architecture()));
    }
    return true;
}

assay_status cblas_open(Cblas *cblas, const char *file, assay_description *description,
                        assay_message *message) {
    *cblas = (Cblas){dlopen(file, RTLD_NOW | RTLD_LOCAL), INT32_MAX};
    if (cblas->handle == NULL) {
        return assay_say(message, ASSAY_UNSUPPORTED, "%s", dlerror());
    }
    void *routine = cblas_routine(cblas, "sgemm", "", message);
    routine = routine != NULL ? routine : cblas_routine(cblas, "dgemm", "", message);
    if (routine == NULL) {
        return assay_say(message, ASSAY_UNSUPPORTED, "%s is not a CBLAS library: it has no gemm",
                         file);
    }
    library_describe(routine, description);
    (void)(describe_openblas(cblas, description) || describe_blis(cblas, description));
    return ASSAY_OK;
}
