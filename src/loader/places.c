/* Where installations, their headers and the driver lie, on each system. */
#include "loader/survey.h"

#include "core/integers.h"

#include <string.h>

const char *const sk_source_names[SK_SOURCE_COUNT] = {
    [SK_FROM_OVERRIDE] = SK_PATH_VARIABLE,
    [SK_FROM_WHEELS] = "wheels",
    [SK_FROM_CONDA] = "conda",
    [SK_FROM_CUDA_PATH] = "CUDA_PATH",
    [SK_FROM_CUDA_HOME] = "CUDA_HOME",
    [SK_FROM_LOADER] = "system loader",
    [SK_FROM_USUAL_ROOTS] = "usual roots",
    [SK_FROM_PROCESS] = "already loaded",
};

/* Lists of patterns for sk_path_expand end in NULL. In each, %s stands for a machine's name. */
typedef struct {
    const char *libraries[9]; /* under a root */
    const char *headers[8];   /* likewise */
    const char *roots[6];     /* under the host's top */
    const char *drivers[8];   /* likewise */
} conventions;

static const conventions on_linux = {
    {"", "lib64", "lib", "targets/%s-linux/lib", "lib/%s-linux-gnu"},
    {"include", "include/cccl", "targets/%s-linux/include", "targets/%s-linux/include/cccl"},
    {"usr/local/cuda*", "opt/cuda*", "usr/lib/%s-linux-gnu", "usr/lib/cuda",
     "opt/nvidia/hpc_sdk/Linux_%s/*/cuda/*"},
    {"usr/lib/wsl/lib", "usr/lib/%s-linux-gnu", "usr/lib/%s-linux-gnu/nvidia/current",
     "usr/lib/%s-linux-gnu/nvidia", "usr/lib/%s-linux-gnu/tegra", "usr/lib64",
     "usr/local/nvidia/lib64"},
};

static const conventions on_windows = {
    {"", "bin/%s", "bin", "Library/bin/%s", "Library/bin"},
    {"include", "include/cccl", "Library/include"},
    {"NVIDIA GPU Computing Toolkit/CUDA/v*"},
    {NULL},
};

static const conventions *conventions_of(const sk_host *host)
{
    return host->windows ? &on_windows : &on_linux;
}

/* NVIDIA's other name for the machine, or NULL. Libraries for Arm servers can crash on a Jetson. */
static const char *machine_alias(const sk_host *host)
{
    const bool arm = !strcmp(host->machine, "aarch64");
    if (host->windows) {
        return arm ? "arm64" : "x64";
    }
    char marker[SK_PATH_BYTES];
    sk_file_info info;
    const bool jetson = arm && sk_path_join(marker, host->top, "etc/nv_tegra_release") &&
                        sk_file_stat(marker, &info);
    return arm && !jetson ? "sbsa" : NULL;
}

static void expand_all(const sk_host *host, const char *folder, const char *const *patterns,
                       sk_strings *paths)
{
    const char *const machines[] = {host->machine, machine_alias(host)};
    for (; *patterns; ++patterns) {
        for (int i = 0; i < (machines[1] && strchr(*patterns, '%') ? 2 : 1); ++i) {
            char pattern[256];
            snprintf(pattern, sizeof pattern, *patterns, machines[i]);
            sk_path_expand(folder, pattern, paths);
        }
    }
}

/* The HPC SDK keeps cuda/X.Y apart from math_libs/X.Y, and links the default release into both. */
static void expand_math_libs(const sk_host *host, const char *root, const char *const *patterns,
                             sk_strings *paths)
{
    char sdk[SK_PATH_BYTES];
    char math_libs[SK_PATH_BYTES];
    const bool is_default = !strcmp(sk_path_name(root), "cuda");
    sk_path_join(sdk, root, "");
    if (!is_default) {
        sk_path_up(sdk);
    }
    if (!strcmp(sk_path_name(sdk), "cuda")) {
        const char *release = root + strlen(sdk);
        sk_path_up(sdk);
        if (snprintf(math_libs, sizeof math_libs, "%s/math_libs%s", sdk, release) < SK_PATH_BYTES) {
            expand_all(host, math_libs, patterns, paths);
        }
    }
}

static void expand_root(const sk_host *host, const char *root, const char *const *patterns,
                        sk_strings *paths)
{
    expand_all(host, root, patterns, paths);
    expand_math_libs(host, root, patterns, paths);
}

static void scan_root(sk_survey *survey, sk_source source, const char *root)
{
    sk_strings folders = {0};
    expand_root(survey->host, root, conventions_of(survey->host)->libraries, &folders);
    sk_survey_scan(survey, source, root, &folders);
    sk_strings_free(&folders);
}

/* From CUDA 13 on, the wheels of a release share nvidia/cuNN. */
static bool is_release_folder(const char *path)
{
    const char *name = sk_path_name(path);
    return !strncmp(name, "cu", 2) && name[2] && !name[2 + strspn(name + 2, "0123456789")];
}

/* Before that each has its own, such as nvidia/cuda_nvrtc. People keep toolkits under that name
 * too, but with a version in the name. */
static bool is_part_folder(const char *path)
{
    char parent[SK_PATH_BYTES];
    sk_path_parent(parent, path);
    const char *name = sk_path_name(path);
    return !strcmp(sk_path_name(parent), "nvidia") && strcmp(name, "cuda") != 0 &&
           !strpbrk(name, "0123456789");
}

static void scan_wheels(sk_survey *survey, sk_source source, const char *nvidia)
{
    sk_strings found = {0};
    sk_strings parts = {0};
    bool has_release_folder = false;
    sk_path_expand(nvidia, "*", &found);
    for (int i = 0; i < found.count; ++i) {
        if (is_release_folder(found.items[i])) {
            scan_root(survey, source, found.items[i]);
            has_release_folder = true;
        } else if (is_part_folder(found.items[i])) {
            sk_path_expand(found.items[i], survey->host->windows ? "bin" : "lib", &parts);
        }
    }
    if (parts.count > 0 || !has_release_folder) {
        sk_survey_scan(survey, source, nvidia, &parts);
    }
    survey->text.failed |= found.failed;
    sk_strings_free(&found);
    sk_strings_free(&parts);
}

/* The root that a library folder lies under, or the folder itself. */
static void find_root(const sk_host *host, const char *folder, char root[SK_PATH_BYTES])
{
    sk_path_join(root, folder, "");
    for (int levels = 1; levels <= 3; ++levels) {
        char above[SK_PATH_BYTES];
        sk_path_join(above, folder, "");
        for (int i = 0; i < levels; ++i) {
            sk_path_up(above);
        }
        sk_strings folders = {0};
        expand_all(host, above, conventions_of(host)->libraries + 1, &folders);
        if (*above && sk_strings_contain(&folders, folder)) {
            sk_path_join(root, above, "");
        }
        sk_strings_free(&folders);
    }
}

/* Takes a root, a library folder, or a folder of wheels. Only `folder` itself is listed, unless
 * `whole` asks for the rest of its installation. */
static void scan_folder(sk_survey *survey, sk_source source, const char *folder, bool whole)
{
    char root[SK_PATH_BYTES];
    const sk_host *host = survey->host;
    find_root(host, folder, root);
    if (whole && is_part_folder(root)) {
        sk_path_up(root);
        scan_wheels(survey, source, root);
        return;
    }
    sk_strings folders = {0};
    expand_all(host, folder, whole ? conventions_of(host)->libraries : (const char *[]){"", NULL},
               &folders);
    if (whole) {
        expand_math_libs(host, root, conventions_of(host)->libraries, &folders);
    }
    if (whole && folders.count == 1 && !strcmp(sk_path_name(folder), "nvidia")) {
        scan_wheels(survey, source, folder);
    } else {
        sk_survey_scan(survey, source, folders.count ? root : folder, &folders);
    }
    sk_strings_free(&folders);
}

/* People write a closing slash, and on Windows backslashes and quotes. */
static bool tidy_path(const sk_host *host, const char *text, char path[SK_PATH_BYTES])
{
    const bool quoted = host->windows && text[0] == '"';
    if (!sk_path_join(path, text + quoted, "")) {
        return false;
    }
    for (char *slash = host->windows ? strchr(path, '\\') : NULL; slash;
         slash = strchr(slash, '\\')) {
        *slash = '/';
    }
    for (size_t end = strlen(path); end > 1 && strchr(quoted ? "/\"" : "/", path[end - 1]); --end) {
        path[end - 1] = '\0';
    }
    return *path;
}

static void visit_variable(sk_survey *survey, sk_source source, const char *value)
{
    char path[SK_PATH_BYTES];
    if (value && tidy_path(survey->host, value, path)) {
        scan_folder(survey, source, path, true);
    } else {
        sk_survey_note(survey, source, "", value ? "is not a usable path" : "is not set");
    }
}

static void visit_wheels(sk_survey *survey)
{
    sk_strings found = {0};
    for (int i = 0; i < survey->host->sites.count; ++i) {
        char site[SK_PATH_BYTES];
        if (tidy_path(survey->host, survey->host->sites.items[i], site)) {
            sk_path_expand(site, "nvidia", &found);
        }
    }
    for (int i = 0; i < found.count; ++i) {
        scan_wheels(survey, SK_FROM_WHEELS, found.items[i]);
    }
    if (found.count == 0) {
        sk_survey_note(survey, SK_FROM_WHEELS, "sys.path", "has no folder named nvidia");
    }
    survey->text.failed |= found.failed;
    sk_strings_free(&found);
}

static void visit_loader(sk_survey *survey)
{
    sk_strings seen = {0}; /* /lib is often /usr/lib, and both are long */
    for (int i = 0; i < survey->host->loader_folders.count; ++i) {
        char folder[SK_PATH_BYTES];
        char real[SK_PATH_BYTES];
        if (tidy_path(survey->host, survey->host->loader_folders.items[i], folder) &&
            sk_path_resolve(folder, real) && !sk_strings_contain(&seen, real)) {
            sk_strings_add(&seen, real);
            scan_folder(survey, SK_FROM_LOADER, folder, false);
        }
    }
    sk_strings_free(&seen);
}

static void visit_usual_roots(sk_survey *survey)
{
    const sk_host *host = survey->host;
    for (const char *const *pattern = conventions_of(host)->roots; *pattern; ++pattern) {
        sk_strings roots = {0};
        expand_all(host, host->top, (const char *[]){*pattern, NULL}, &roots);
        for (int i = 0; i < roots.count; ++i) {
            scan_root(survey, SK_FROM_USUAL_ROOTS, roots.items[i]);
        }
        if (roots.count == 0) {
            char place[SK_PATH_BYTES] = "";
            sk_append(place, sizeof place, "%s/", host->top);
            sk_append(place, sizeof place, *pattern, host->machine);
            sk_survey_note(survey, SK_FROM_USUAL_ROOTS, place, "does not exist");
        }
        survey->text.failed |= roots.failed;
        sk_strings_free(&roots);
    }
}

static void visit_loaded(sk_survey *survey)
{
    for (int i = 0; i < survey->host->loaded.count; ++i) {
        sk_library_file file;
        bool stub = false;
        char folder[SK_PATH_BYTES];
        if (sk_survey_identify(survey->host, survey->host->loaded.items[i], &survey->text, &file,
                               &stub) &&
            file.name.library != SK_LIB_DRIVER && !sk_survey_owner(survey, &file)) {
            sk_path_parent(folder, file.real_path);
            scan_folder(survey, SK_FROM_PROCESS, folder, true);
        }
    }
}

void sk_survey_visit_sources(sk_survey *survey)
{
    const sk_host *host = survey->host;
    if (host->override) {
        visit_variable(survey, SK_FROM_OVERRIDE, host->override);
    } else {
        visit_wheels(survey);
        visit_variable(survey, SK_FROM_CONDA, host->conda_prefix);
        visit_variable(survey, SK_FROM_CUDA_PATH, host->cuda_path);
        visit_variable(survey, SK_FROM_CUDA_HOME, host->cuda_home);
        visit_loader(survey);
        visit_usual_roots(survey);
    }
    visit_loaded(survey);
}

static void add_headers(const sk_host *host, const char *root, sk_strings *folders)
{
    char nvidia[SK_PATH_BYTES];
    sk_path_join(nvidia, root, "");
    if (is_part_folder(root)) {
        sk_path_up(nvidia);
    } else {
        expand_root(host, root, conventions_of(host)->headers, folders);
    }
    sk_strings parts = {0};
    if (!strcmp(sk_path_name(nvidia), "nvidia")) {
        sk_path_expand(nvidia, "*", &parts);
    }
    for (int i = 0; i < parts.count; ++i) {
        if (is_part_folder(parts.items[i])) {
            sk_path_expand(parts.items[i], "include", folders);
        }
    }
    sk_strings_free(&parts);
}

/* An installation may be joined from parts, or be links to another place. */
void sk_survey_headers(const sk_host *host, const sk_installation *installation,
                       sk_strings *folders)
{
    static const sk_library_id beside_headers[] = {SK_LIB_CUDART, SK_LIB_NVRTC};
    for (int i = 0; i < SK_COUNT(beside_headers); ++i) {
        const sk_library_file *file = &installation->files[beside_headers[i]];
        for (int real = 0; file->path && real < 2; ++real) {
            char folder[SK_PATH_BYTES];
            char root[SK_PATH_BYTES];
            sk_path_parent(folder, real ? file->real_path : file->path);
            find_root(host, folder, root);
            add_headers(host, root, folders);
        }
    }
}

void sk_survey_driver(const sk_host *host, sk_strings *drivers, sk_strings *stubs)
{
    sk_strings paths = {0};
    sk_strings folders = {0};
    sk_strings text = {0};
    for (int i = 0; i < host->loaded.count; ++i) {
        sk_strings_add(&paths, host->loaded.items[i]);
    }
    for (int i = 0; i < host->loader_folders.count; ++i) {
        sk_strings_add(&folders, host->loader_folders.items[i]);
    }
    expand_all(host, host->top, conventions_of(host)->drivers, &folders);
    for (int i = 0; i < folders.count; ++i) {
        sk_path_expand(folders.items[i], host->windows ? "nvcuda.dll" : "libcuda.so.1", &paths);
        sk_path_expand(folders.items[i], "libcuda.so", &paths); /* to tell of a stub */
    }
    for (int i = 0; i < paths.count; ++i) {
        sk_library_file file = {0};
        bool stub = false;
        const bool usable = sk_survey_identify(host, paths.items[i], &text, &file, &stub);
        if (file.name.library == SK_LIB_DRIVER && (usable || stub)) {
            sk_strings_add(usable ? drivers : stubs, paths.items[i]);
        }
    }
    drivers->failed |= paths.failed || folders.failed || text.failed;
    sk_strings_free(&paths);
    sk_strings_free(&folders);
    sk_strings_free(&text);
}
