/* Threads and their scratch memory. */
#include "backends/common/basics.h"
#include "backends/simd/kernels.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CHUNKS_PER_THREAD = 8 };

static pthread_key_t scratch_key;
static _Thread_local size_t scratch_size;

__attribute__((constructor)) static void make_scratch_key(void) {
    pthread_key_create(&scratch_key, free);
}

void *scratch_memory(size_t size) {
    void *memory = pthread_getspecific(scratch_key);
    if (size > scratch_size) {
        free(memory);
        scratch_size = (size_t)round_up((int64_t)size, HUGE_PAGE);
        memory = aligned_alloc(HUGE_PAGE, scratch_size);
        if (memory == NULL) {
            perror("scratch memory");
            abort();
        }
        madvise(memory, scratch_size, MADV_HUGEPAGE);
        pthread_setspecific(scratch_key, memory);
    }
    return memory;
}

void run_tasks(int64_t count, int32_t threads, void (*task)(const void *job, int64_t index),
               const void *job) {
    if (least(count, threads) <= 1) {
        for (int64_t index = 0; index < count; index++) {
            task(job, index);
        }
        return;
    }
    if (count <= threads) { /* the same thread, and so the same cache, gets a task in each call */
#pragma omp parallel for num_threads(threads) schedule(static, 1)
        for (int64_t index = 0; index < count; index++) {
            task(job, index);
        }
        return;
    }
#pragma omp parallel for num_threads(threads)                                                      \
    schedule(dynamic, divide_up(count, (int64_t)threads *CHUNKS_PER_THREAD))
    for (int64_t index = 0; index < count; index++) {
        task(job, index);
    }
}
