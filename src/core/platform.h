/* All that the C layers ask of the operating system. */
#ifndef SK_CORE_PLATFORM_H
#define SK_CORE_PLATFORM_H

#include "core/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { SK_PATH_BYTES = 4096 };

/* No code waits for Python's GIL while it holds one of these. */
typedef pthread_mutex_t sk_mutex;
#define SK_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

static inline void sk_lock(sk_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

static inline void sk_unlock(sk_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

/* sk_has_forked() is true in every process forked after sk_watch_forks(). */
void sk_watch_forks(void);
bool sk_has_forked(void);

/* NULL if the variable is unset or empty. */
const char *sk_environment(const char *name);

/* NULL, with the system's reason in sk_message(), on failure. Libraries are never closed. */
void *sk_shared_open(const char *path_or_name);

/* The copy that the process has loaded under this name, or NULL. */
void *sk_shared_find(const char *name);
const char *sk_shared_path(void *library);
void *sk_shared_symbol(void *library, const char *name);

/* False if the result does not fit. */
bool sk_path_join(char path[SK_PATH_BYTES], const char *folder, const char *name);

/* Calls `visit` with each name in the folder. False if it cannot be read. */
bool sk_folder_list(const char *folder, void (*visit)(const char *name, void *state), void *state);

/* Makes the folder and its parents. True if it then exists, and only this user can write to it. */
bool sk_folder_make_private(const char *folder);

typedef struct {
    int64_t bytes;
    int64_t modified_ns;
} sk_file_info;

/* False unless the path names a regular file. */
bool sk_file_stat(const char *path, sk_file_info *info);
void sk_file_touch(const char *path);

/* Creates a file that nobody else has opened. The path ends in XXXXXX, which is replaced. */
FILE *sk_file_create_unique(char *path);

#endif
