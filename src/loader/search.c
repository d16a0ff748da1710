#include "loader/search.h"

#include "core/integers.h"
#include "core/platform.h"

#include <stdlib.h>
#include <string.h>

#define PATH_VARIABLE "SKCUDA_C_CUDA_PATH"

typedef struct site {
    struct site *next;
    char folder[];
} site;

static site *sites;

sk_status sk_search_add_site(const char *folder)
{
    site **end = &sites;
    for (; *end; end = &(*end)->next) {
        if (!strcmp((*end)->folder, folder)) {
            return SK_OK;
        }
    }
    const size_t bytes = strlen(folder) + 1;
    site *added = calloc(1, sizeof *added + bytes);
    if (!added) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    memcpy(added->folder, folder, bytes);
    *end = added;
    return SK_OK;
}

/* The newest usable file among some folders. */
typedef struct {
    const char *stem;
    int newest_major;
    const char *scanning;
    long major; /* 0 until one is found */
    long unusable_major;
    char folder[SK_PATH_BYTES], path[SK_PATH_BYTES];
} candidate;

/* Stubs have only the unversioned name, so this never takes one. */
static void consider_file(const char *name, void *state)
{
    candidate *best = state;
    char prefix[64];
    const int length = snprintf(prefix, sizeof prefix, "lib%s.so.", best->stem);
    if (strncmp(name, prefix, length) != 0) {
        return;
    }
    const long major = strtol(name + length, NULL, 10);
    char path[SK_PATH_BYTES];
    if (major < SK_OLDEST_CUDA || major > best->newest_major) {
        best->unusable_major = major;
    } else if (major > best->major && sk_path_join(path, best->scanning, name)) {
        best->major = major;
        memcpy(best->path, path, sizeof path);
        sk_path_join(best->folder, best->scanning, "");
    }
}

static void scan_folder(candidate *best, const char *folder)
{
    best->scanning = folder;
    sk_folder_list(folder, consider_file, best);
    best->scanning = NULL;
}

static void scan_root(candidate *best, const char *root)
{
    static const char *const subfolders[] = {"", "lib64", "lib"};
    char folder[SK_PATH_BYTES];
    for (int i = 0; i < SK_COUNT(subfolders); ++i) {
        if (sk_path_join(folder, root, subfolders[i])) {
            scan_folder(best, folder);
        }
    }
}

/* The roots in one folder whose names start alike, such as /usr/local/cuda*. */
typedef struct {
    candidate *best;
    const char *folder, *prefix;
} roots;

static void consider_root(const char *name, void *state)
{
    const roots *parent = state;
    char root[SK_PATH_BYTES];
    if (name[0] != '.' && !strncmp(name, parent->prefix, strlen(parent->prefix)) &&
        sk_path_join(root, parent->folder, name)) {
        scan_root(parent->best, root);
    }
}

typedef struct {
    const sk_wanted *wanted;
    void *library;
    char report[SK_MESSAGE_BYTES];
} search;

static void report(search *s, const char *source, const char *place, const char *outcome)
{
    sk_append(s->report, sizeof s->report, "\n  %s: %s: %s", source, place, outcome);
}

static void open_companion(const sk_wanted *wanted, const char *folder, int major)
{
    candidate companion = {.stem = wanted->companion, .newest_major = major};
    scan_folder(&companion, folder);
    if (companion.major) {
        sk_shared_open(companion.path); /* the library itself fails if this matters */
    }
}

static bool open_best(search *s, const candidate *best, const char *source, const char *place)
{
    if (!best->major) {
        char outcome[64] = "not there";
        if (best->unusable_major) {
            snprintf(outcome, sizeof outcome, "it is for CUDA %ld", best->unusable_major);
        }
        report(s, source, place, outcome);
        return false;
    }
    open_companion(s->wanted, best->folder, (int)best->major);
    s->library = sk_shared_open(best->path);
    if (!s->library) {
        report(s, source, best->path, sk_message());
    }
    return s->library;
}

static bool try_variable(search *s, const char *variable)
{
    const char *root = sk_environment(variable);
    if (!root) {
        return false;
    }
    candidate best = {.stem = s->wanted->stem, .newest_major = s->wanted->newest_major};
    scan_root(&best, root);
    return open_best(s, &best, variable, root);
}

static bool try_roots(search *s, const char *source, const char *folder, const char *prefix)
{
    candidate best = {.stem = s->wanted->stem, .newest_major = s->wanted->newest_major};
    roots parent = {&best, folder, prefix};
    return sk_folder_list(folder, consider_root, &parent) && open_best(s, &best, source, folder);
}

static bool try_wheels(search *s)
{
    char folder[SK_PATH_BYTES];
    for (const site *each = sites; each; each = each->next) {
        if (sk_path_join(folder, each->folder, "nvidia") && try_roots(s, "wheels", folder, "")) {
            return true;
        }
    }
    return false;
}

static bool try_names(search *s, void *(*open)(const char *name))
{
    char name[64];
    for (int major = s->wanted->newest_major; major >= SK_OLDEST_CUDA && !s->library; --major) {
        snprintf(name, sizeof name, "lib%s.so.%d%s", s->wanted->stem, major,
                 major == 11 ? s->wanted->cuda11_suffix : "");
        s->library = open(name);
    }
    return s->library;
}

/* Whoever loaded it may not have loaded the companion, which NVRTC opens only when it compiles. */
static bool try_loaded(search *s)
{
    char folder[SK_PATH_BYTES];
    if (try_names(s, sk_shared_find) && sk_path_join(folder, sk_shared_path(s->library), "") &&
        strrchr(folder, '/')) {
        *strrchr(folder, '/') = '\0';
        open_companion(s->wanted, folder, s->wanted->newest_major);
    }
    return s->library;
}

static bool try_system_loader(search *s)
{
    if (!try_names(s, sk_shared_open)) {
        report(s, "the system loader", "LD_LIBRARY_PATH and its cache", sk_message());
    }
    return s->library;
}

sk_status sk_search_open(const sk_wanted *wanted, void **library)
{
    search s = {.wanted = wanted};
    const bool found = sk_environment(PATH_VARIABLE)
                           ? try_variable(&s, PATH_VARIABLE)
                           : try_loaded(&s) || try_wheels(&s) || try_variable(&s, "CONDA_PREFIX") ||
                                 try_variable(&s, "CUDA_PATH") || try_variable(&s, "CUDA_HOME") ||
                                 try_system_loader(&s) ||
                                 try_roots(&s, "toolkits", "/usr/local", "cuda") ||
                                 try_roots(&s, "toolkits", "/opt", "cuda");
    *library = s.library;
    if (!found) {
        return SK_FAIL(SK_NO_LIBRARY,
                       "found no lib%s for CUDA %d to %d. Run `pip install \"skcuda-c[cu%d]\"`, or "
                       "set " PATH_VARIABLE " to a toolkit. Tried:%s",
                       wanted->stem, SK_OLDEST_CUDA, wanted->newest_major, wanted->newest_major,
                       s.report);
    }
    return SK_OK;
}
