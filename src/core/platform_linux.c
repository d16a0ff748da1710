#define _GNU_SOURCE /* dlinfo, memmem */
#include "core/files.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void sk_mutex_acquire(sk_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

void sk_mutex_release(sk_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void sk_wait(sk_condition *condition, sk_mutex *mutex)
{
    pthread_cond_wait(condition, mutex);
}

void sk_wake_all(sk_condition *condition)
{
    pthread_cond_broadcast(condition);
}

static void *start_thread(void *run)
{
    ((void (*)(void))run)();
    return NULL;
}

bool sk_thread_start(void (*run)(void))
{
    /* A fault still reaches its handler, as when the file under a memory map has been cut short. */
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const bool started = pthread_create(&thread, NULL, start_thread, (void *)run) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started && pthread_detach(thread) == 0;
}

int sk_processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t sk_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void *sk_pages_map(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void *sk_pages_map_huge(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        return NULL;
    }
    madvise(pages, bytes, MADV_HUGEPAGE);
    return pages;
}

void sk_pages_unmap(void *pages, size_t bytes)
{
    munmap(pages, bytes);
}

void sk_pages_bequeath(void *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_DOFORK);
}

void sk_call_ignoring_interrupts(void (*function)(void))
{
    struct sigaction interrupt;
    struct sigaction terminate;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &interrupt);
    sigaction(SIGTERM, NULL, &terminate);
    function();
    sigaction(SIGTERM, &terminate, NULL);
    sigaction(SIGINT, &interrupt, NULL);
}

void sk_call_in_forked_children(void (*function)(void))
{
    pthread_atfork(NULL, NULL, function);
}

void sk_sleep(int milliseconds)
{
    poll(NULL, 0, milliseconds);
}

const char *sk_environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* glibc lets a child inherit a half-opened library, or the lock that dl_iterate_phdr holds. So
 * forks must wait for our calls of both. */
static pthread_mutex_t linking = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local bool fork_holds_linking;

/* Not for ever: the linker may wait for a callback that needs the forking thread's GIL. */
static void hold_linking(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    ++deadline.tv_sec;
    fork_holds_linking = pthread_mutex_timedlock(&linking, &deadline) == 0;
}

static void release_linking(void)
{
    if (fork_holds_linking) {
        pthread_mutex_unlock(&linking);
    }
}

static void renew_linking(void)
{
    pthread_mutex_init(&linking, NULL);
}

__attribute__((constructor)) static void keep_forks_from_linking(void)
{
    pthread_atfork(hold_linking, release_linking, renew_linking);
}

void *sk_shared_open(const char *path)
{
    pthread_mutex_lock(&linking);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    pthread_mutex_unlock(&linking);
    if (!library) {
        sk_set_message("%s", dlerror());
    }
    return library;
}

void *sk_shared_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

static int add_loaded(struct dl_phdr_info *info, size_t size, void *paths)
{
    (void)size;
    sk_strings_add(paths, info->dlpi_name);
    return 0;
}

/* The working folder may have changed since the library was loaded, but glibc noted it then. */
static void add_by_origin(sk_strings *paths, const char *relative)
{
    char origin[2 * SK_PATH_BYTES];
    char path[SK_PATH_BYTES];
    void *library = dlopen(relative, RTLD_LAZY | RTLD_NOLOAD);
    const bool is_found = library && dlinfo(library, RTLD_DI_ORIGIN, origin) == 0 &&
                          sk_path_join(path, origin, sk_path_name(relative));
    sk_strings_add(paths, is_found ? path : relative);
    if (library) {
        dlclose(library);
    }
}

void sk_shared_list_loaded(sk_strings *paths, bool (*wanted)(const char *name))
{
    sk_strings loaded = {0};
    pthread_mutex_lock(&linking);
    dl_iterate_phdr(add_loaded, &loaded);
    for (int i = 0; i < loaded.count; ++i) {
        const char *path = loaded.items[i];
        if (!wanted(sk_path_name(path))) {
            continue;
        }
        if (*path == '/') {
            sk_strings_add(paths, path);
        } else {
            add_by_origin(paths, path);
        }
    }
    pthread_mutex_unlock(&linking);
    paths->failed |= loaded.failed;
    sk_strings_free(&loaded);
}

/* glibc offers no call that reads its cache, whose entries come in the order of preference. */
static void list_cached_folders(sk_strings *folders, bool (*wanted)(const char *name))
{
    static const char magic[] = "glibc-ld.so.cache1.1";
    enum { HEADER_BYTES = 48, ABI_BITS = 0xff00, LARGEST_CACHE = 64 << 20 };
    struct {
        uint32_t flags, name, path, unused[3];
    } entry;
    sk_blob cache;
    const sk_status status = sk_file_read("/etc/ld.so.cache", LARGEST_CACHE, &cache);
    if (status != SK_OK) {
        folders->failed |= status == SK_NO_MEMORY;
        return;
    }
    const char *start = memmem(cache.bytes, cache.size, magic, strlen(magic));
    const size_t size = start ? cache.size - (start - cache.bytes) : 0;
    uint32_t count = 0;
    if (size >= HEADER_BYTES) {
        memcpy(&count, start + strlen(magic), sizeof count);
    }
    for (size_t i = 0; i < count && HEADER_BYTES + (i + 1) * sizeof entry <= size; ++i) {
        char folder[SK_PATH_BYTES];
        memcpy(&entry, start + HEADER_BYTES + i * sizeof entry, sizeof entry);
        /* Entries for 32-bit x86 name no ABI. */
        if (entry.flags & ABI_BITS && entry.name < size && entry.path < size &&
            wanted(start + entry.name) && sk_path_parent(folder, start + entry.path)) {
            sk_strings_add(folders, folder);
        }
    }
    free(cache.bytes);
}

/* The program's own run paths, LD_LIBRARY_PATH as it was at the start, and the default folders. */
static Dl_serinfo *search_path(bool *failed)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) {
        return NULL;
    }
    Dl_serinfo *path = malloc(sizes.dls_size);
    *failed |= !path;
    if (path) {
        path->dls_size = sizes.dls_size;
        path->dls_cnt = sizes.dls_cnt;
        dlinfo(program, RTLD_DI_SERINFO, path);
    }
    return path;
}

static bool is_listed(const char *list, const char *folder)
{
    const size_t length = strlen(folder);
    for (const char *at = list ? strstr(list, folder) : NULL; at; at = strstr(at + 1, folder)) {
        if ((at == list || at[-1] == ':') && strchr(":", at[length + strspn(at + length, "/")])) {
            return true;
        }
    }
    return false;
}

void sk_shared_list_folders(sk_strings *folders, bool (*wanted)(const char *name))
{
    /* The cache comes before the default folders, which glibc does not tell from the others. */
    Dl_serinfo *path = search_path(&folders->failed);
    const Dl_serpath *entries = path ? path->dls_serpath : NULL;
    const unsigned count = path ? path->dls_cnt : 0;
    unsigned before_cache = 0;
    for (unsigned i = 0; i < count; ++i) {
        if (*entries[i].dls_name && is_listed(getenv("LD_LIBRARY_PATH"), entries[i].dls_name)) {
            before_cache = i + 1;
        }
    }
    for (unsigned i = 0; i <= count; ++i) {
        if (i == before_cache) {
            list_cached_folders(folders, wanted);
        }
        if (i < count) {
            sk_strings_add(folders, entries[i].dls_name);
        }
    }
    free(path);
}

bool sk_folder_list(const char *folder, void (*visit)(const char *name, void *state), void *state)
{
    DIR *listing = opendir(folder);
    if (!listing) {
        return false;
    }
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        visit(entry->d_name, state);
    }
    closedir(listing);
    return true;
}

bool sk_folder_make(const char *folder)
{
    if (mkdir(folder, S_IRWXU) != 0) {
        return errno == EEXIST;
    }
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor >= 0) {
        fchmod(descriptor, S_IRWXU); /* the umask may have taken the owner's rights too */
        close(descriptor);
    }
    return true;
}

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Whether strangers cannot rename our part of this folder. Its owner and group may, as a project's
 * do on a cluster: they can still slip no file of theirs past sk_file_open_private. */
static bool guards_its_entries(const struct stat *status)
{
    return !(status->st_mode & S_IWOTH) || status->st_mode & S_ISVTX;
}

sk_status sk_folder_check_private(const char *folder)
{
    char path[SK_PATH_BYTES];
    struct stat status;
    if (!sk_path_join(path, folder, "") || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        return SK_FAIL(SK_BAD_VALUE, "%s is not a folder", folder);
    }
    if (!is_private(&status)) {
        return SK_FAIL(SK_BAD_VALUE, "another user owns %s, or can write to it", folder);
    }
    for (sk_path_up(path); *path; sk_path_up(path)) {
        if (lstat(path, &status) != 0 || !guards_its_entries(&status)) {
            return SK_FAIL(SK_BAD_VALUE, "any other user can write to %s, which holds the folder",
                           path);
        }
    }
    return SK_OK;
}

bool sk_path_resolve(const char *path, char resolved[SK_PATH_BYTES])
{
    _Static_assert(SK_PATH_BYTES >= PATH_MAX, "realpath fills PATH_MAX bytes");
    return realpath(path, resolved);
}

static bool describe_file(const struct stat *status, sk_file_info *info)
{
    info->bytes = status->st_size;
    /* Unsigned, so that an absurd date wraps. */
    info->modified =
        (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000U + status->st_mtim.tv_nsec);
    return S_ISREG(status->st_mode);
}

bool sk_file_stat(const char *path, sk_file_info *info)
{
    struct stat status;
    sk_file_info found;
    if (stat(path, &status) != 0 || !describe_file(&status, &found)) {
        return false;
    }
    *info = found;
    return true;
}

void sk_file_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

void sk_file_remove(const char *path)
{
    unlink(path);
}

bool sk_file_replace(const char *source, const char *target)
{
    return rename(source, target) == 0;
}

FILE *sk_file_open(const char *path)
{
    return fopen(path, "rbe");
}

FILE *sk_file_open_private(const char *path, sk_file_info *info)
{
    /* Opened first, so that the file that is judged is the one that is read. A pipe would block. */
    const int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        return NULL;
    }
    struct stat status;
    const bool is_trusted =
        fstat(descriptor, &status) == 0 && is_private(&status) && describe_file(&status, info);
    FILE *file = is_trusted ? fdopen(descriptor, "rb") : NULL;
    if (!file) {
        close(descriptor);
    }
    return file;
}

FILE *sk_file_create_unique(char *path)
{
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        return NULL;
    }
    fchmod(descriptor, S_IRUSR | S_IWUSR); /* whatever the umask */
    FILE *file = fdopen(descriptor, "wb");
    if (!file) {
        close(descriptor);
        unlink(path);
    }
    return file;
}
