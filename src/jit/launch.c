#include "jit/launch.h"

#include "core/integers.h"
#include "core/thread_pool.h"
#include "jit/disk_cache.h"
#include "jit/module.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1021 }; /* a prime */

/* One member of a family, for one kind of GPU. Never freed. */
typedef struct kernel {
    struct kernel *next;
    const sk_family *family;
    int capability;
    atomic_bool is_foreseen; /* by sk_compile_pair */
    sk_mutex mutex; /* guards the module, so that only those who need this kernel wait for it */
    sk_module module;
    bool is_suspect; /* its image is from disk, and has yet to load */
    int values[];
} kernel;

/* A bucket only grows, at its head, so reading it needs no lock. */
static kernel *_Atomic kernels[BUCKETS];
static sk_mutex table_mutex = SK_MUTEX_INIT;

static kernel *find(kernel *k, const sk_family *family, const void *values, int capability)
{
    while (k && (k->family != family || k->capability != capability ||
                 memcmp(k->values, values, family->option_count * sizeof(int)) != 0)) {
        k = k->next;
    }
    return k;
}

/* NULL if memory runs out. */
static kernel *find_or_add(const sk_family *family, const void *values, int capability)
{
    kernel *_Atomic *bucket =
        &kernels[(sk_hash_ints(values, family->option_count) + (uintptr_t)family) % BUCKETS];
    kernel *found = find(*bucket, family, values, capability);
    if (found) {
        return found;
    }
    const size_t bytes = family->option_count * sizeof(int);
    sk_lock(&table_mutex);
    found = find(*bucket, family, values, capability);
    if (!found) {
        found = malloc(sizeof *found + bytes);
        if (found) {
            *found = (kernel){*bucket, family, capability, .mutex = SK_MUTEX_INIT};
            memcpy(found->values, values, bytes);
            *bucket = found;
        }
    }
    sk_unlock(&table_mutex);
    return found;
}

enum { COMMENT_BYTES = 256 };

static sk_status obtain_with(kernel *k, bool trusts_disk, char *recipe)
{
    sk_arch target;
    SK_TRY(sk_library_require(SK_LIB_NVRTC));
    SK_TRY(sk_target_choose(k->capability, &target));
    /* The comment names all else that shapes the image, so the program is its own cache key. */
    const sk_version nvrtc = sk_vendor_version(SK_LIB_NVRTC);
    snprintf(recipe, COMMENT_BYTES, "// NVRTC %d.%d " SK_DIALECT " %s, sources %s\n", nvrtc.major,
             nvrtc.minor, sk_arch_format(target).text, k->family->sources->digest);
    SK_TRY(sk_family_instantiate(k->family, k->values, recipe));

    k->is_suspect = trusts_disk && sk_disk_cache_load(recipe, &k->module.image);
    if (!k->is_suspect) {
        const sk_program program = {sk_family_entry(k->family), recipe, target, k->family->sources,
                                    NULL};
        SK_TRY(sk_compile_own(&program, &k->module.image));
        sk_disk_cache_store(recipe, &k->module.image);
    }
    return SK_OK;
}

static sk_status obtain_image_locked(kernel *k, bool trusts_disk)
{
    if (k->module.image.bytes) {
        return SK_OK;
    }
    char *recipe = malloc(COMMENT_BYTES + sk_recipe_bytes(k->family));
    const sk_status status = recipe ? obtain_with(k, trusts_disk, recipe) : SK_OUT_OF_HOST_MEMORY();
    free(recipe);
    return status;
}

static sk_status load_locked(kernel *k, sk_context *context, sk_loaded **loaded)
{
    SK_TRY(obtain_image_locked(k, true));
    if (k->is_suspect && sk_module_load(&k->module, context, NULL, loaded) != SK_OK) {
        sk_module_destroy(&k->module);
        SK_TRY(obtain_image_locked(k, false));
    }
    k->is_suspect = false;
    return sk_module_load(&k->module, context, NULL, loaded);
}

static void compile_one(const void *pair, int index)
{
    kernel *k = ((kernel *const *)pair)[index];
    sk_lock(&k->mutex);
    SK_QUIETLY(obtain_image_locked(k, true));
    k->is_foreseen = true;
    sk_unlock(&k->mutex);
}

void sk_compile_pair(const sk_device *device, sk_member first, sk_member second)
{
    kernel *pair[] = {find_or_add(first.family, first.values, device->capability),
                      find_or_add(second.family, second.values, device->capability)};
    if (pair[0] && pair[1] && !pair[0]->is_foreseen && !pair[1]->is_foreseen) {
        sk_job job = {.run = compile_one, .work = (const void *)pair, .tasks = SK_COUNT(pair)};
        sk_thread_pool_post(&job);
        sk_thread_pool_finish(&job);
    }
}

static sk_status function_locked(kernel *k, sk_context *context, int shared_bytes,
                                 CUfunction *function)
{
    sk_loaded *loaded = NULL;
    SK_TRY(load_locked(k, context, &loaded));
    if (!loaded->entry) {
        SK_TRY(
            SK_DRIVER(cuModuleGetFunction(function, loaded->handle, sk_family_entry(k->family))));
        loaded->entry = *function;
    }
    *function = loaded->entry;
    if (shared_bytes > loaded->shared_bytes) {
        SK_TRY(SK_DRIVER(cuFuncSetAttribute(
            *function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)));
        loaded->shared_bytes = shared_bytes;
    }
    return SK_OK;
}

/* Every block handles hundreds of bytes, so no array that fits a GPU comes near this. */
static inline sk_status check_size(sk_grid grid)
{
    return grid.blocks > INT32_MAX
               ? SK_FAIL(SK_BAD_VALUE, "the work is too big: it needs %" PRId64 " blocks",
                         grid.blocks)
               : SK_OK;
}

static inline sk_status prepare(sk_stream *stream, const sk_family *family, const void *values,
                                sk_grid grid, CUfunction *function)
{
    SK_TRY(check_size(grid));
    kernel *k = find_or_add(family, values, stream->context->device->capability);
    if (!k) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    sk_lock(&k->mutex);
    const sk_status status = function_locked(k, stream->context, grid.shared_bytes, function);
    sk_unlock(&k->mutex);
    return status;
}

sk_status sk_launch_grid(sk_stream *stream, const sk_family *family, const void *values,
                         sk_grid grid, void *params)
{
    CUfunction function = NULL;
    SK_TRY(prepare(stream, family, values, grid, &function));
    return SK_DRIVER(cuLaunchKernel(function, (unsigned)grid.blocks, 1, 1, grid.threads, 1, 1,
                                    grid.shared_bytes, stream->handle, &params, NULL));
}

sk_status sk_launch_paced(sk_stream *stream, const sk_family *family, const void *values,
                          sk_grid grid, void *params, unsigned *first_block, double block_work)
{
    SK_TRY(check_size(grid));
    const int64_t most = sk_launch_blocks(stream->context->device, block_work);
    sk_grid range = grid;
    for (int64_t first = 0; first < grid.blocks; first += range.blocks) {
        range.blocks = sk_min(grid.blocks - first, most);
        *first_block = (unsigned)first;
        SK_TRY(sk_stream_pace(stream, (double)range.blocks * block_work));
        SK_TRY(sk_launch_grid(stream, family, values, range, params));
    }
    return SK_OK;
}

sk_status sk_launch_together(sk_stream *stream, const sk_family *family, const void *values,
                             sk_grid grid, void *params, bool *fits)
{
    CUfunction function = NULL;
    SK_TRY(prepare(stream, family, values, grid, &function));
    const CUresult result =
        cuLaunchCooperativeKernel(function, (unsigned)grid.blocks, 1, 1, grid.threads, 1, 1,
                                  grid.shared_bytes, stream->handle, &params);
    *fits = result != CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE && result != CUDA_ERROR_NOT_SUPPORTED;
    return *fits ? sk_vendor_check(SK_LIB_DRIVER, (int)result, "cuLaunchCooperativeKernel") : SK_OK;
}
