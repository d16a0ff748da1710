/* Threads that share compilations, and long copies on the host: one core moves far less than the
 * bus carries, and less still to pages that nobody has touched. They start when first needed, and
 * never end. */
#pragma once

#include <stdbool.h>

/* Independent tasks, which cannot fail. A job that is all zero is finished. */
typedef struct sk_job {
    void (*run)(const void *work, int task);
    const void *work;
    int tasks;
    bool is_urgent; /* it goes before all that are not */

    int taken, finished; /* the thread pool's, like `next` */
    struct sk_job *next;
} sk_job;

/* The job stays in place until it is finished. */
void sk_thread_pool_post(sk_job *job);

/* Does the tasks that nobody has taken, and waits for the rest. So no thread need have started. */
void sk_thread_pool_finish(sk_job *job);
