#define _GNU_SOURCE /* dlinfo, memmem */
#include "core/files.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void sk_lock(sk_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

void sk_unlock(sk_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

static bool forked;

static void note_fork(void)
{
    forked = true;
}

void sk_watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

bool sk_has_forked(void)
{
    return forked;
}

const char *sk_environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void *sk_shared_open(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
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

void sk_shared_list_loaded(sk_strings *paths)
{
    dl_iterate_phdr(add_loaded, paths);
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
    if (sk_file_read("/etc/ld.so.cache", LARGEST_CACHE, &cache) != SK_OK) {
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
static Dl_serinfo *search_path(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    Dl_serinfo *path = dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) ? NULL : malloc(sizes.dls_size);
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
    Dl_serinfo *path = search_path();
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
    return mkdir(folder, S_IRWXU) == 0 || errno == EEXIST;
}

bool sk_folder_is_private(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

bool sk_path_resolve(const char *path, char resolved[SK_PATH_BYTES])
{
    _Static_assert(SK_PATH_BYTES >= PATH_MAX, "realpath fills PATH_MAX bytes");
    return realpath(path, resolved);
}

bool sk_file_stat(const char *path, sk_file_info *info)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    info->bytes = status.st_size;
    /* Unsigned, so that an absurd date wraps. */
    info->modified =
        (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000U + status.st_mtim.tv_nsec);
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

FILE *sk_file_create_unique(char *path)
{
    const int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (descriptor >= 0 && !file) {
        close(descriptor);
        unlink(path);
    }
    return file;
}
