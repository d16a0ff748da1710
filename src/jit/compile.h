/* Compiling one of our kernels with NVRTC. This needs no GPU. Safe from any thread. */
#ifndef SK_JIT_COMPILE_H
#define SK_JIT_COMPILE_H

#include "core/error.h"

#include <stdbool.h>

/* The kernels' files, embedded at build time. */
typedef struct {
    int count;
    const char *const *names;
    const char *const *texts;
    const char *digest; /* of all names and texts */
} sk_sources;

typedef struct {
    const char *name;
    bool is_type; /* the value is an sk_dtype */
} sk_option;

/* The kernel `name` in the file `name`.cu. A value for each option makes one member of the family;
 * the values travel as an array of ints, in the order of `options`. */
typedef struct {
    const char *name;
    const sk_option *options;
    int option_count;
    const sk_sources *sources;
} sk_family;

typedef struct {
    int capability;
    bool ptx; /* for the driver to finish, in place of machine code */
} sk_target;

/* Whoever receives one frees `bytes`. */
typedef struct {
    char *bytes;
    size_t size;
} sk_image;

enum { SK_RECIPE_BYTES = 4096 };

/* The program that NVRTC gets. It includes the family's file, and opens with a comment that names
 * all else that shapes the image, so it also serves as the key of the disk cache. */
typedef struct {
    const sk_family *family;
    sk_target target;
    char text[SK_RECIPE_BYTES];
} sk_recipe;

/* NVRTC must be open for all of these. */
sk_status sk_target_choose(int capability, sk_target *target);
sk_status sk_recipe_write(const sk_family *family, const int *values, sk_target target,
                          sk_recipe *recipe);
sk_status sk_compile(const sk_recipe *recipe, sk_image *image);

#endif
