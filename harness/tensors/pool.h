/* Large blocks of memory, in huge pages, that are used again: the kernel takes longer to clear a
 * new one than assay takes to fill it. Any thread may call these. */
#pragma once

#include <stddef.h>

typedef struct {
    char *bytes; /* NULL, with errno set, if there is no memory */
    size_t size;
} Mapping;

/* At least `size` bytes, of undefined contents. */
Mapping pool_take(size_t size);
void pool_give_back(Mapping mapping);

/* Returns to the system what is beyond a fixed allowance. */
void pool_trim(void);
