#include "loader/arch.h"

#include "core/integers.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    int capability;
    sk_version first, last;
    sk_version first_a, first_f; /* of those forms, if it has them */
    bool tegra;                  /* runs only machine code made for itself */
    int virtual_capability;      /* if it is not its own */
} chip;

/* A new chip is one row. */
static const chip chips[] = {
    {10, .first = {1, 0}, .last = {6, 5}},
    {11, .first = {1, 0}, .last = {6, 5}},
    {12, .first = {2, 0}, .last = {6, 5}},
    {13, .first = {2, 0}, .last = {6, 5}},
    {20, .first = {3, 0}, .last = {8, 0}},
    {21, .first = {3, 2}, .last = {8, 0}, .virtual_capability = 20},
    {30, .first = {4, 2}, .last = {10, 2}},
    {32, .first = {6, 0}, .last = {10, 2}, .tegra = true},
    {35, .first = {5, 0}, .last = {11, 8}},
    {37, .first = {6, 5}, .last = {11, 8}},
    {50, .first = {6, 0}, .last = {12, 9}},
    {52, .first = {6, 5}, .last = {12, 9}},
    {53, .first = {7, 0}, .last = {12, 9}, .tegra = true},
    {60, .first = {8, 0}, .last = {12, 9}},
    {61, .first = {8, 0}, .last = {12, 9}},
    {62, .first = {8, 0}, .last = {12, 9}, .tegra = true},
    {70, .first = {9, 0}, .last = {12, 9}},
    {72, .first = {9, 1}, .last = {12, 9}, .tegra = true},
    {75, .first = {10, 0}},
    {80, .first = {11, 0}},
    {86, .first = {11, 1}},
    {87, .first = {11, 4}, .tegra = true},
    {88, .first = {13, 0}},
    {89, .first = {11, 8}},
    {90, .first = {11, 8}, .first_a = {12, 0}},
    {100, .first = {12, 8}, .first_a = {12, 8}, .first_f = {12, 9}},
    {101, .first = {12, 8}, .last = {12, 9}, .first_a = {12, 8}, .first_f = {12, 9}},
    {103, .first = {12, 9}, .first_a = {12, 9}, .first_f = {12, 9}},
    {107, .first = {13, 4}, .first_a = {13, 4}, .first_f = {13, 4}},
    {110, .first = {13, 0}, .first_a = {13, 0}, .first_f = {13, 0}},
    {120, .first = {12, 8}, .first_a = {12, 8}, .first_f = {12, 9}},
    {121, .first = {12, 9}, .first_a = {12, 9}, .first_f = {12, 9}},
};

enum { FIRST_OPEN_FAMILY = 100 }; /* from here on, new chips may still appear */

/* clang's names, after "gfx". */
static const char amd_chips[] =
    " 600 601 602 700 701 702 703 704 705 801 802 803 805 810 900 902 904 906 908 909 90a 90c 940"
    " 941 942 950 1010 1011 1012 1013 1030 1031 1032 1033 1034 1035 1036 1100 1101 1102 1103 1150"
    " 1151 1152 1153 1154 1170 1171 1172 1200 1201 1250 1251 1310 9-generic 9-4-generic"
    " 10-1-generic 10-3-generic 11-generic 11-7-generic 12-generic 12-5-generic 13-generic ";

static const chip *find(int capability)
{
    for (int i = 0; i < SK_COUNT(chips); ++i) {
        if (chips[i].capability == capability) {
            return &chips[i];
        }
    }
    return NULL;
}

/* Zero if the table lacks the name. */
static sk_version first_release(sk_arch arch)
{
    const chip *row = find(arch.capability);
    if (!row) {
        return (sk_version){0};
    }
    return arch.form == 'a' ? row->first_a : arch.form == 'f' ? row->first_f : row->first;
}

static bool skip(const char **text, const char *prefix)
{
    const bool present = !strncmp(*text, prefix, strlen(prefix));
    *text += present ? strlen(prefix) : 0;
    return present;
}

static bool parse_lowercase(const char *text, sk_arch *arch)
{
    *arch = (sk_arch){0};
    if (skip(&text, "gfx")) {
        char entry[32];
        snprintf(entry, sizeof entry, " %s ", text);
        return !strchr(text, ' ') && strstr(amd_chips, entry);
    }
    if (!strcmp(text, "amdgcnspirv")) {
        return true;
    }
    arch->ptx = skip(&text, "compute_");
    if (!arch->ptx && skip(&text, "sm")) {
        skip(&text, "_");
    }
    int numbers[2] = {0};
    const bool dotted = sk_read_numbers(&text, numbers, 2) == 2;
    if (numbers[0] > (dotted ? 99 : 999) || numbers[1] > 9) {
        return false;
    }
    arch->capability = dotted ? 10 * numbers[0] + numbers[1] : numbers[0];
    if (*text == 'a' || *text == 'f') {
        arch->form = *text++;
    }
    return arch->capability >= chips[0].capability && !*text;
}

sk_status sk_arch_parse(const char *text, sk_arch *arch)
{
    sk_arch_name lower = {""};
    for (size_t i = 0; text[i] && i + 1 < sizeof lower.text; ++i) {
        lower.text[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    }
    if (text[strlen(lower.text)] || !parse_lowercase(lower.text, arch)) {
        return SK_FAIL(SK_BAD_VALUE, "unknown architecture '%.60s'; names look like sm_86", text);
    }
    return SK_OK;
}

sk_status sk_arch_releases(sk_arch arch, sk_version *first, sk_version *last)
{
    const chip *row = find(arch.capability);
    *first = first_release(arch);
    *last = row ? row->last : (sk_version){0};
    return first->major || arch.capability == 0
               ? SK_OK
               : SK_FAIL(SK_BAD_VALUE, "unknown architecture '%s'", sk_arch_format(arch).text);
}

sk_status sk_arch_check_target(sk_arch arch)
{
    if (arch.capability == 0) {
        return SK_FAIL(SK_BAD_VALUE, "an AMD architecture is no target for CUDA");
    }
    sk_version first;
    sk_version last;
    return arch.capability >= FIRST_OPEN_FAMILY && !find(arch.capability)
               ? SK_OK
               : sk_arch_releases(arch, &first, &last);
}

sk_arch_name sk_arch_format(sk_arch arch)
{
    sk_arch_name name = {"compute_amdgcn"};
    if (arch.capability) {
        snprintf(name.text, sizeof name.text, "%s_%d%.1s", arch.ptx ? "compute" : "sm",
                 arch.capability, &arch.form);
    }
    return name;
}

sk_arch sk_arch_virtual(sk_arch arch)
{
    const chip *row = find(arch.capability);
    arch.capability = row && row->virtual_capability ? row->virtual_capability : arch.capability;
    arch.ptx = true;
    return arch;
}

int sk_arch_jit_target(sk_arch arch)
{
    return arch.capability + (arch.form == 'a' ? 0x10000 : arch.form == 'f' ? 0x20000 : 0);
}

bool sk_arch_next(sk_arch *arch)
{
    do {
        arch->capability += arch->form == 'f';
        arch->form = (char)(arch->form == 'f' ? 0 : arch->form == 'a' ? 'f' : 'a');
    } while (arch->capability <= chips[SK_COUNT(chips) - 1].capability &&
             !first_release(*arch).major);
    return first_release(*arch).major;
}

/* Before 11.1, NVRTC made only PTX, and none for Tegra. */
static bool makes_cubins(const sk_compiler *nvrtc)
{
    return !sk_version_before(nvrtc->version, (sk_version){11, 1});
}

static bool accepts(const sk_compiler *nvrtc, sk_arch arch)
{
    const chip *row = find(arch.capability);
    const sk_version first = first_release(arch);
    const bool in_time = !sk_version_before(nvrtc->version, first);
    for (int i = 0; i < nvrtc->count; ++i) {
        if (nvrtc->capabilities[i] == arch.capability) {
            return !arch.form || in_time;
        }
    }
    return !nvrtc->capabilities && first.major && in_time &&
           (!row->last.major || nvrtc->version.major <= row->last.major) &&
           (!row->tegra || makes_cubins(nvrtc));
}

static bool is_tegra(int capability)
{
    return find(capability) && find(capability)->tegra;
}

sk_status sk_arch_choose(sk_arch gpu, const sk_compiler *nvrtc, sk_version driver, sk_arch *target)
{
    const sk_version version = nvrtc->version;
    *target = (sk_arch){gpu.capability, gpu.form, false};
    while (target->capability > 0 &&
           (!accepts(nvrtc, *target) ||
            (target->capability != gpu.capability && is_tegra(target->capability)))) {
        target->capability -= !target->form;
        target->form = 0;
    }
    if (target->capability == 0) {
        return SK_FAIL(SK_BAD_VALUE, "NVRTC %d.%d cannot compile for %s; an older CUDA is needed",
                       version.major, version.minor, sk_arch_format(gpu).text);
    }
    /* A driver takes machine code from all of its major release, but no PTX newer than itself. */
    const bool takes_ptx = !driver.major || !sk_version_before(driver, version);
    const bool takes_cubin = makes_cubins(nvrtc) && (takes_ptx || driver.major == version.major);
    const bool same_family =
        target->capability / 10 == gpu.capability / 10 && !is_tegra(gpu.capability);
    if (takes_cubin && (target->capability == gpu.capability || (same_family && !takes_ptx))) {
        return SK_OK;
    }
    if (!takes_ptx) {
        return SK_FAIL(SK_BAD_VALUE,
                       "a driver for CUDA %d.%d cannot run what NVRTC %d.%d makes for %s; update "
                       "the driver",
                       driver.major, driver.minor, version.major, version.minor,
                       sk_arch_format(gpu).text);
    }
    *target = sk_arch_virtual(*target);
    return SK_OK;
}
