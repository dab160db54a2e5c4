/* Loads a vendor's library at run time, so that a module works, and says why, without it. */
#pragma once

#include "backends/backend.h"

/* A table of functions is a list of EACH(name). These make its struct's fields, and its names. */
#define FUNCTION_FIELD(name) __typeof__ (&(name))(name);
#define FUNCTION_NAME(name) FUNCTION_NAME_AS_IS(name),
#define FUNCTION_NAME_AS_IS(name) #name

/* Fills `table`, a struct of function pointers, from the NULL-terminated `names`. The library stays
 * loaded. A missing library or function is ASSAY_UNSUPPORTED. */
assay_status library_load(const char *file, const char *const *names, void *table,
                          assay_message *message);

/* Notes the file that a function is in, and takes a name and version from it: libblas.so.3.11.0. */
void library_describe(const void *function, assay_description *description);
