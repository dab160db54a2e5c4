#include "backends/blas/cblas_library.h"

#include "backends/common/basics.h"
#include "backends/common/library.h"

#include <dlfcn.h>

static void *find(const Cblas *cblas, const char *plain) {
    char name[3 * ASSAY_TEXT_SIZE];
    (void)snprintf(name, sizeof name, "%s%s%s", cblas->prefix, plain, cblas->suffix);
    return dlsym(cblas->handle, name);
}

void *cblas_routine(const Cblas *cblas, const char *stem, const char *suffix,
                    assay_message *message) {
    char name[ASSAY_TEXT_SIZE];
    (void)snprintf(name, sizeof name, "cblas_%s%s", stem, suffix);
    void *routine = find(cblas, name);
    if (routine == NULL) {
        assay_say(message, ASSAY_UNSUPPORTED, "the library has no %s", name);
    }
    return routine;
}

/* Each `describe` is false if the library is another. */

static bool describe_openblas(const Cblas *cblas, assay_description *description) {
    const char *(*configuration)(void) = find(cblas, "openblas_get_config");
    const char *(*core)(void) = find(cblas, "openblas_get_corename");
    int (*threads)(void) = find(cblas, "openblas_get_num_threads");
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
    const char *(*version)(void) = find(cblas, "bli_info_get_version_str");
    void (*start)(void) = find(cblas, "bli_init");
    int (*architecture)(void) = find(cblas, "bli_arch_query_id");
    const char *(*name_of)(int) = find(cblas, "bli_arch_string");
    if (version == NULL) {
        return false;
    }
    assay_set_text(description->library, "BLIS");
    assay_set_text(description->version, version());
    int64_t (*threads)(void) = find(cblas, "bli_thread_get_num_threads");
    if (threads != NULL) {
        assay_add_number(description, "threads", most((int32_t)threads(), 1));
    }
    if (start != NULL && architecture != NULL && name_of != NULL) {
        start();
        assay_set_text(description->kernel, name_of(architecture()));
    }
    return true;
}

static bool describe_mkl(const Cblas *cblas, assay_description *description) {
    struct {
        int major, minor, update, patch;
        const char *status, *build, *processor, *platform;
    } version = {0};
    void (*text)(char *, int) = dlsym(cblas->handle, "MKL_Get_Version_String");
    void (*get)(void *) = dlsym(cblas->handle, "MKL_Get_Version");
    int (*threads)(void) = dlsym(cblas->handle, "MKL_Get_Max_Threads");
    if (text == NULL || get == NULL || threads == NULL) {
        return false;
    }
    char sentence[ASSAY_TEXT_SIZE] = "";
    text(sentence, ASSAY_TEXT_SIZE - 1);
    const char *number = strstr(sentence, "Version ");
    assay_set_text(description->library, "MKL");
    (void)sscanf(number != NULL ? number : "", "Version %255[0-9.]", description->version);
    get(&version);
    assay_set_text(description->kernel, version.processor != NULL ? version.processor : "");
    assay_add_number(description, "threads", threads());
    return true;
}

/* Tries the user's prefix and suffix, or else those of well-known builds. */
static void *find_gemm(Cblas *cblas, const assay_config *config) {
    static const char *const affixes[][2] = {
        {"", ""}, {"", "64_"}, {"scipy_", ""}, {"scipy_", "64_"}, {"", "_64"}};
    void *routine = NULL;
    for (size_t i = 0; i < COUNT_OF(affixes) && routine == NULL; i++) {
        cblas->prefix = assay_setting_or(config, "prefix", affixes[i][0]);
        cblas->suffix = assay_setting_or(config, "suffix", affixes[i][1]);
        routine = find(cblas, "cblas_sgemm");
        routine = routine != NULL ? routine : find(cblas, "cblas_dgemm");
    }
    return routine;
}

/* This count is 1 in 32 bits, and negative in 64, for which a dot product is 0. */
static bool has_wide_integers(const Cblas *cblas) {
    float (*dot)(BlasInteger, const float *, BlasInteger, const float *, BlasInteger) =
        find(cblas, "cblas_sdot");
    static const float ones[64] = {1};
    return dot != NULL && dot(1, ones, 1, ones, 1) == 1 &&
           dot(1 - (INT64_C(1) << 32), ones, 1, ones, 1) == 0;
}

assay_status cblas_open(Cblas *cblas, const assay_config *config, assay_description *description,
                        assay_message *message) {
    const char *file = assay_setting_or(config, "lib", "libopenblas.so.0");
    *cblas = (Cblas){dlopen(file, RTLD_NOW | RTLD_LOCAL)};
    if (cblas->handle == NULL) {
        return assay_say(message, ASSAY_UNSUPPORTED, "%s", dlerror());
    }
    void *routine = find_gemm(cblas, config);
    if (routine == NULL) {
        return assay_say(message, ASSAY_UNSUPPORTED,
                         "%s is not a CBLAS library: it has no cblas_sgemm; for other names, set "
                         "prefix= or suffix=",
                         file);
    }
    library_describe(routine, description);
    (void)(describe_openblas(cblas, description) || describe_blis(cblas, description) ||
           describe_mkl(cblas, description));
    cblas->largest = has_wide_integers(cblas) ? INT64_MAX : INT32_MAX;
    assay_add_number(description, "integer_bits", cblas->largest == INT64_MAX ? 64 : 32);
    return ASSAY_OK;
}
