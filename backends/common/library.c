#include "backends/common/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

assay_status library_load(const char *file, const char *const *names, void *table,
                          assay_message *message) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        return assay_say(message, ASSAY_UNSUPPORTED, "%s", dlerror());
    }
    for (size_t i = 0; names[i] != NULL; i++) {
        void *function = dlsym(library, names[i]);
        if (function == NULL) {
            return assay_say(message, ASSAY_UNSUPPORTED, "%s lacks %s", file, names[i]);
        }
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return ASSAY_OK;
}

void library_describe(const void *function, assay_description *description) {
    Dl_info place;
    char path[PATH_MAX];
    if (dladdr(function, &place) == 0 || realpath(place.dli_fname, path) == NULL) {
        return;
    }
    assay_add_property(description, "file", path);
    char *name = strrchr(path, '/') + 1;
    char *suffix = strstr(name, ".so");
    assay_set_text(description->version,
                   suffix != NULL && suffix[strlen(".so")] == '.' ? suffix + strlen(".so.") : "");
    if (suffix != NULL) {
        *suffix = '\0';
    }
    assay_set_text(description->library, name);
}
