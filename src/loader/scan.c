/* From the files in some folders to installations. */
#include "loader/survey.h"

#include "core/integers.h"

#include <string.h>

enum { MAX_FILES = 256 }; /* CUDA libraries in one place */

void sk_survey_note(sk_survey *survey, sk_source source, const char *place, const char *outcome)
{
    if (survey->note_count < SK_MAX_NOTES) {
        survey->notes[survey->note_count++] = (sk_note){
            source, sk_strings_add(&survey->text, place), sk_strings_add(&survey->text, outcome)};
    }
}

static bool lies_in_stubs(const char *path)
{
    char folder[SK_PATH_BYTES];
    sk_path_parent(folder, path);
    return !strcmp(sk_path_name(folder), "stubs");
}

bool sk_survey_identify(const sk_host *host, const char *path, sk_strings *text,
                        sk_library_file *file, bool *stub)
{
    char real_path[SK_PATH_BYTES];
    sk_file_name real_name;
    sk_file_info info;
    if (!sk_file_name_parse(sk_path_name(path), host->windows, &file->name) ||
        !sk_path_resolve(path, real_path) || !sk_file_stat(real_path, &info)) {
        return false;
    }
    /* A stub carries the real library's soname, so once open it would stand in for that. */
    if (lies_in_stubs(path) || lies_in_stubs(real_path)) {
        *stub = true;
        return false;
    }
    /* A link's target often has the longer version, which tells releases apart. */
    if (sk_file_name_parse(sk_path_name(real_path), host->windows, &real_name) &&
        real_name.library == file->name.library && real_name.count > file->name.count) {
        file->name = real_name;
    }
    file->path = sk_strings_add(text, path);
    file->real_path = sk_strings_add(text, real_path);
    return file->name.count > 0;
}

typedef struct {
    sk_survey *survey;
    sk_strings names; /* in the folder being listed */
    sk_library_file files[MAX_FILES];
    int count;
    bool has_stubs;
} place;

static void add_name(const char *name, void *state)
{
    place *here = state;
    sk_file_name parsed;
    if (sk_file_name_parse(name, here->survey->host->windows, &parsed) &&
        parsed.library != SK_LIB_DRIVER) {
        sk_strings_add(&here->names, name);
    }
}

static void add_folder(place *here, const char *folder)
{
    sk_survey *survey = here->survey;
    sk_folder_list(folder, add_name, here);
    sk_strings_sort(&here->names);
    for (int i = 0; i < here->names.count && here->count < MAX_FILES; ++i) {
        char path[SK_PATH_BYTES];
        here->count += sk_path_join(path, folder, here->names.items[i]) &&
                       sk_survey_identify(survey->host, path, &survey->text,
                                          &here->files[here->count], &here->has_stubs);
    }
    survey->text.failed |= here->names.failed;
    sk_strings_free(&here->names);
}

static bool belongs(const sk_library_file *file, int major)
{
    const sk_releases releases = sk_file_name_releases(&file->name);
    return releases.oldest <= major && major <= releases.newest;
}

/* The newest file wins. Of the names of one file, the soname is the one that users know. */
static bool is_better(const sk_library_file *file, const sk_library_file *best)
{
    if (!best->path || strcmp(file->real_path, best->real_path) != 0) {
        return !best->path || sk_file_name_before(&best->name, &file->name);
    }
    const char *name = sk_path_name(best->path);
    return !strcmp(name + strlen(name) - strlen(".so"), ".so");
}

static void find_minor(sk_installation *found)
{
    static const char *const records[] = {"version.json", "version.txt", "include/cuda.h"};
    for (int i = SK_LIB_COUNT - 1; i >= 0 && !found->minor_is_known; --i) {
        const int minor =
            found->files[i].path ? sk_file_name_releases(&found->files[i].name).minor : -1;
        found->minor_is_known = minor >= 0;
        found->version.minor = (int)sk_max(minor, 0);
    }
    for (int i = 0; i < SK_COUNT(records) && !found->minor_is_known; ++i) {
        char path[SK_PATH_BYTES];
        sk_version version;
        if (sk_path_join(path, found->root, records[i]) &&
            sk_version_read(path, &version) == SK_OK && version.major == found->version.major) {
            found->version = version;
            found->minor_is_known = true;
        }
    }
}

/* Whether `known` has every file of `found`: the same installation, reached another way. */
static bool covers(const sk_installation *known, const sk_installation *found)
{
    for (int i = 0; i < SK_LIB_COUNT; ++i) {
        if (found->files[i].path &&
            (!known->files[i].path ||
             strcmp(known->files[i].real_path, found->files[i].real_path) != 0)) {
            return false;
        }
    }
    return true;
}

/* Nix, Spack and the HPC SDK put the parts of one release on the loader's path one by one, and pip
 * may spread them over several sites. */
static bool completes(const sk_installation *known, const sk_installation *found)
{
    bool fits = known->source == found->source &&
                (found->source == SK_FROM_LOADER || found->source == SK_FROM_WHEELS) &&
                (!known->minor_is_known || !found->minor_is_known ||
                 known->version.minor == found->version.minor);
    for (int i = 0; i < SK_LIB_COUNT; ++i) {
        const sk_library_file *file = &found->files[i];
        fits &= !file->path || (!known->files[i].path && belongs(file, known->version.major));
    }
    return fits;
}

static void merge(sk_installation *known, const sk_installation *found)
{
    for (int i = 0; i < SK_LIB_COUNT; ++i) {
        known->files[i] = found->files[i].path ? found->files[i] : known->files[i];
    }
    find_minor(known);
}

static void add_release(place *here, sk_source source, const char *root, int major)
{
    sk_survey *survey = here->survey;
    sk_installation found = {source, sk_strings_add(&survey->text, root), .version.major = major};
    for (const sk_library_file *file = here->files; file < here->files + here->count; ++file) {
        if (belongs(file, major) && is_better(file, &found.files[file->name.library])) {
            found.files[file->name.library] = *file;
        }
    }
    for (int i = 0; i < survey->count; ++i) {
        if (covers(&survey->installations[i], &found)) {
            return;
        }
    }
    find_minor(&found);
    for (int i = 0; i < survey->count; ++i) {
        sk_installation *known = &survey->installations[i];
        if (completes(known, &found) || completes(&found, known)) {
            known->version = completes(known, &found) ? known->version : found.version;
            merge(known, &found);
            return;
        }
    }
    if (survey->count < SK_MAX_INSTALLATIONS) {
        survey->installations[survey->count++] = found;
    } else {
        sk_survey_note(survey, source, root,
                       "passed over, because there are too many installations");
    }
}

void sk_survey_scan(sk_survey *survey, sk_source source, const char *root,
                    const sk_strings *folders)
{
    place here = {.survey = survey};
    for (int i = 0; i < folders->count; ++i) {
        add_folder(&here, folders->items[i]);
    }
    survey->text.failed |= folders->failed;
    if (here.count == 0) {
        sk_survey_note(survey, source,
                       folders->count == 1 && source == SK_FROM_LOADER ? folders->items[0] : root,
                       here.has_stubs   ? "holds only stubs"
                       : folders->count ? "holds no CUDA library"
                                        : "does not exist");
    }
    /* Files that name one release come first. The others join those if they can. */
    int majors[MAX_FILES];
    int count = 0;
    for (int pass = 0; pass < 2; ++pass) {
        for (const sk_library_file *file = here.files; file < here.files + here.count; ++file) {
            const sk_releases releases = sk_file_name_releases(&file->name);
            bool is_new = pass == 1 || releases.oldest == releases.newest;
            for (int i = 0; i < count; ++i) {
                is_new &= !belongs(file, majors[i]);
            }
            if (is_new) {
                majors[count] =
                    releases.oldest < SK_OLDEST_SUPPORTED_CUDA ? releases.newest : releases.oldest;
                add_release(&here, source, root, majors[count++]);
            }
        }
    }
}
