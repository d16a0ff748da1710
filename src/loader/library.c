#include "loader/library.h"

#include <string.h>

#define DRIVER_NAME "libcuda.so.1"

sk_status sk_library_open(sk_library *library, const sk_wanted *wanted)
{
    sk_status status = SK_OK;
    sk_lock(&library->mutex);
    if (!library->handle) {
        void *handle = NULL;
        status = sk_search_open(wanted, &handle);
        library->handle = handle;
    }
    sk_unlock(&library->mutex);
    return status;
}

sk_status sk_library_open_driver(sk_library *library)
{
    library->handle = sk_shared_open(DRIVER_NAME);
    if (library->handle) {
        return SK_OK;
    }
    /* The system loader blames the bare name only if it found no such file. Otherwise it names the
     * file's path, or what the file needs. */
    if (!strncmp(sk_message(), DRIVER_NAME ":", strlen(DRIVER_NAME ":"))) {
        return SK_FAIL(SK_NO_DEVICE, "no NVIDIA driver is installed (%s)", sk_message());
    }
    return SK_FAIL(SK_NO_LIBRARY, "the NVIDIA driver is installed but does not load: %s",
                   sk_message());
}

void *sk_library_resolve(sk_library *library, sk_symbol *symbol)
{
    void *address = sk_shared_symbol(library->handle, symbol->name);
    if (!address) {
        sk_set_message("%s has no function %s; CUDA 11.8 or later is needed",
                       sk_shared_path(library->handle), symbol->name);
    }
    symbol->address = address;
    return address;
}
