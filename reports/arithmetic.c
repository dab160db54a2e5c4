#include "reports/arithmetic.h"

#include "harness/tensors/dtype.h"

/* The type that a description gives a role, which is the accumulator's unless it says otherwise. */
static const Dtype *type_in_role(char **parts, const char *role, const char *stored) {
    const Dtype *type = dtype_named(parts[0], false, NULL);
    for (char **part = parts + 1; *part != NULL; part++) {
        g_auto(GStrv) words = g_strsplit(*part, " ", 2);
        bool harmless = g_strcmp0(words[0], stored) == 0 && strcmp(role, "operands") == 0;
        if (words[0] != NULL && g_strcmp0(words[1], role) == 0 && !harmless) {
            type = dtype_named(words[0], false, NULL);
        }
    }
    return type;
}

bool arithmetic_is_weaker(const char *after, const char *before, const char *stored) {
    if (*after == '\0' || *before == '\0' || strcmp(after, before) == 0) {
        return false;
    }
    g_auto(GStrv) new_parts = g_strsplit(after, ", ", -1);
    g_auto(GStrv) old_parts = g_strsplit(before, ", ", -1);
    bool weaker = false;
    for (const char *const *role =
             (const char *[]){"accumulator", "operands", "intermediates", NULL};
         *role != NULL; role++) {
        const Dtype *now = type_in_role(new_parts, *role, stored);
        const Dtype *then = type_in_role(old_parts, *role, stored);
        weaker |= now != NULL && then != NULL &&
                  (now->precision < then->precision || now->largest < then->largest / 2);
    }
    for (const char *const *flaw = (const char *[]){"truncating", "flushes", NULL}; *flaw != NULL;
         flaw++) {
        weaker |= strstr(after, *flaw) != NULL && strstr(before, *flaw) == NULL;
    }
    return weaker;
}
