/* All that the C layers ask of the operating system. Text is in the file system's encoding on
 * Linux, and in UTF-8 on Windows. Paths that come back are separated by '/' on both. */
#pragma once

#include "core/error.h"
#include "core/string_list.h"

#include <stdint.h>
#include <stdio.h>

enum { SK_PATH_BYTES = 4096 };

/* Others lock these through process.h. */
#ifdef _WIN32
#define SK_ON_WINDOWS true
typedef void *sk_mutex; /* an SRWLOCK */
#define SK_MUTEX_INIT NULL
typedef void *sk_condition; /* a CONDITION_VARIABLE */
#define SK_CONDITION_INIT NULL
#else
#include <pthread.h>
#define SK_ON_WINDOWS false
typedef pthread_mutex_t sk_mutex;
#define SK_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
typedef pthread_cond_t sk_condition;
#define SK_CONDITION_INIT PTHREAD_COND_INITIALIZER
#endif

void sk_mutex_acquire(sk_mutex *mutex);
void sk_mutex_release(sk_mutex *mutex);

/* Gives the mutex up while it waits, and may return for no reason. */
void sk_wait(sk_condition *condition, sk_mutex *mutex);
void sk_wake_all(sk_condition *condition);

/* The thread gets no signals, and nobody waits for it. False if it cannot be started. */
bool sk_thread_start(void (*run)(void));

/* Of those on which the calling thread may run. */
int sk_processor_count(void);

/* On a clock that never goes back. */
int64_t sk_milliseconds(void);

/* Pages to pin; NULL if there are none. A forked child shares them: were they copied on a write,
 * the parent could be left with other pages than those that the device knows. */
void *sk_pages_map(size_t bytes);
/* Pages for this process alone, as large as the system will give. */
void *sk_pages_map_huge(size_t bytes);
void sk_pages_unmap(void *pages, size_t bytes);

/* Undoes a driver's wish that a forked child should not have the pages at all. */
void sk_pages_bequeath(void *pages, size_t bytes);

/* Ignores Ctrl-C while `function` runs, and then puts back the handlers of the signals that stop a
 * process. */
void sk_call_ignoring_interrupts(void (*function)(void));

void sk_call_in_forked_children(void (*function)(void));
void sk_sleep(int milliseconds);

/* NULL if the variable is unset or empty. Use it before anything can change the environment. */
const char *sk_environment(const char *name);

/* NULL, with the system's reason in sk_message(), on failure. Libraries are never closed. */
void *sk_shared_open(const char *path);
void *sk_shared_symbol(void *library, const char *name);

/* Adds the path of each library that the process has loaded, if its name is `wanted`. */
void sk_shared_list_loaded(sk_strings *paths, bool (*wanted)(const char *name));

/* Adds the folders that the system searches for a library, in its order. Of those that it knows
 * only through its cache, only the ones with a name that is `wanted`. */
void sk_shared_list_folders(sk_strings *folders, bool (*wanted)(const char *name));

/* Calls `visit` with each name in the folder. False if it cannot be read. */
bool sk_folder_list(const char *folder, void (*visit)(const char *name, void *state), void *state);

/* False unless the folder now exists. A new one is for this user alone. */
bool sk_folder_make(const char *folder);

/* Fails if another user could change what the folder holds, or everybody could put another folder
 * in its place. The path has no links. */
sk_status sk_folder_check_private(const char *folder);

/* The absolute path with no links. False if nothing is there. */
bool sk_path_resolve(const char *path, char resolved[SK_PATH_BYTES]);

typedef struct {
    int64_t bytes;
    int64_t modified; /* larger is later */
} sk_file_info;

/* False unless the path names a regular file. */
bool sk_file_stat(const char *path, sk_file_info *info);
void sk_file_touch(const char *path);
void sk_file_remove(const char *path);

/* Readers see the old file or the new, never a mixture. */
bool sk_file_replace(const char *source, const char *target);

/* For reading. */
FILE *sk_file_open(const char *path);

/* The same, but NULL unless what was opened is a regular file that no other user can write to. */
FILE *sk_file_open_private(const char *path, sk_file_info *info);

/* Creates a file for this user alone, which nobody else has opened. The path ends in XXXXXX, which
 * is replaced. */
FILE *sk_file_create_unique(char *path);
