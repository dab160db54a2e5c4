/* Loads a vendor's library at run time, so that a module works, and says why, without it. */
#pragma once

#include "backends/backend.h"

#include <dlfcn.h>

/* A table of functions is a list of X(name). These make its struct's fields, and its names. */
#define FUNCTION_FIELD(name) __typeof__(name) *name;
#define FUNCTION_NAME(name) FUNCTION_NAME_AS_IS(name),
#define FUNCTION_NAME_AS_IS(name) #name

/* Fills `table`, a struct of function pointers, from the NULL-terminated `names`. The library stays
 * loaded. A missing library or function is ASSAY_UNSUPPORTED. */
static inline assay_status library_load(const char *file, const char *const *names, void *table,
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
