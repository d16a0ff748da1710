#define _GNU_SOURCE /* dlinfo */
#include "core/platform.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

void *sk_shared_open(const char *path_or_name)
{
    void *library = dlopen(path_or_name, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        sk_set_message("%s", dlerror());
    }
    return library;
}

void *sk_shared_find(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

const char *sk_shared_path(void *library)
{
    struct link_map *map = NULL;
    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

void *sk_shared_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

bool sk_path_join(char path[SK_PATH_BYTES], const char *folder, const char *name)
{
    return snprintf(path, SK_PATH_BYTES, "%s%s%s", folder, *name ? "/" : "", name) < SK_PATH_BYTES;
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

bool sk_folder_make_private(const char *folder)
{
    char path[SK_PATH_BYTES];
    if (!sk_path_join(path, folder, ".")) {
        return false;
    }
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

bool sk_file_stat(const char *path, sk_file_info *info)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    info->bytes = status.st_size;
    /* Unsigned, so that an absurd date wraps. */
    info->modified_ns =
        (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000U + status.st_mtim.tv_nsec);
    return true;
}

void sk_file_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

FILE *sk_file_create_unique(char *path)
{
    const int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (descriptor >= 0 && !file) {
        close(descriptor);
        remove(path);
    }
    return file;
}
