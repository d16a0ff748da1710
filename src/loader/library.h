/* A shared library that is opened on first use, and whose symbols are looked up one at a time, so
 * that a missing one disables only its callers. Safe from any thread. */
#ifndef SK_LOADER_LIBRARY_H
#define SK_LOADER_LIBRARY_H

#include "core/platform.h"
#include "loader/search.h"

#include <stdatomic.h>

/* What a vendor function appears to return when the library lacks it. */
enum { SK_MISSING_SYMBOL = -1 };

typedef struct {
    const char *name;
    void *_Atomic address;
} sk_symbol;

typedef struct {
    sk_symbol *symbols;
    int symbol_count;
    sk_mutex mutex;
    void *_Atomic handle;
} sk_library;

/* A failure is not remembered: the next call searches again. */
sk_status sk_library_open(sk_library *library, const sk_wanted *wanted);
sk_status sk_library_open_driver(sk_library *library);

void *sk_library_resolve(sk_library *library, sk_symbol *symbol);

/* NULL, with a message that names the symbol and the file, if the open library lacks it. */
static inline void *sk_library_symbol(sk_library *library, int index)
{
    void *address = library->symbols[index].address;
    return address ? address : sk_library_resolve(library, &library->symbols[index]);
}

#endif
