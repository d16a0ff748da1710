/* Our own kernels, each a family whose members differ in compile-time options. */
#pragma once

#include "jit/compile.h"

typedef struct {
    const char *name;
    bool is_type; /* the value is an sk_dtype */
} sk_option;

/* The file kernels/`path`.cu, whose kernel has the file's name. A value for each option makes one
 * member of the family; the values travel as an array of ints, in the order of `options`. Without
 * that list they are the initialiser of a struct, whose declaration ends the preamble. */
typedef struct {
    const char *path;
    const sk_option *options;
    int option_count;
    const sk_sources *sources;
    const char *preamble; /* comes before every header; may be NULL */
} sk_family;

enum { SK_RECIPE_BYTES = 4096 };

const char *sk_family_entry(const sk_family *family);

/* Appends the program for one member: its options, and an #include of the family's file. There
 * must be room for so many bytes, and it fails if they do not suffice. */
size_t sk_recipe_bytes(const sk_family *family);
sk_status sk_family_instantiate(const sk_family *family, const int *values, char *recipe);
