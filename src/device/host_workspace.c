#include "device/host_workspace.h"

#include <stdlib.h>

/* In ordinary pages, faults and staged copies take a tenth of a large Xgeev's time. */
enum { LARGE_BYTES = 8 << 20 };

sk_status sk_host_workspace_create(size_t bytes, sk_host_workspace *workspace)
{
    const bool is_large = bytes >= LARGE_BYTES;
    void *memory = is_large ? sk_pages_map_huge(bytes) : malloc(bytes);
    if (!memory) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    /* If it cannot be pinned, it is only slower. */
    const bool is_pinned = is_large && cuMemHostRegister(memory, bytes, 0) == CUDA_SUCCESS;
    *workspace = (sk_host_workspace){memory, bytes, is_pinned};
    return SK_OK;
}

/* Pages that the driver will not let go stay mapped, as in pinned.c. */
void sk_host_workspace_destroy(const sk_host_workspace *workspace)
{
    if (workspace->bytes < LARGE_BYTES) {
        free(workspace->memory);
    } else if (!workspace->is_pinned || cuMemHostUnregister(workspace->memory) == CUDA_SUCCESS) {
        sk_pages_unmap(workspace->memory, workspace->bytes);
    }
}
