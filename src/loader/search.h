/* Finding a toolkit library, in NVIDIA's wheels or in an installed toolkit. */
#ifndef SK_LOADER_SEARCH_H
#define SK_LOADER_SEARCH_H

#include "core/error.h"

enum { SK_OLDEST_CUDA = 11 };

/* A library whose file name, lib<stem>.so.<major>..., carries the major version of its CUDA. */
typedef struct {
    const char *stem;
    const char *companion;     /* what it needs by bare name, which must come from its own folder */
    const char *cuda11_suffix; /* follows ".so.11" in the name that the system loader knows */
    int newest_major;          /* the driver or the GPU cannot use a later one */
} sk_wanted;

/* Names a folder that may hold NVIDIA's wheels. Call it before the first search. */
sk_status sk_search_add_site(const char *folder);

/* Opens the first usable copy. On failure the message lists each place tried. */
sk_status sk_search_open(const sk_wanted *wanted, void **library);

#endif
