#include "jit/launch.h"

#include "core/integers.h"
#include "jit/disk_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024 };

/* A kernel's module in one context. */
typedef struct instance {
    struct instance *next;
    sk_context *context;
    CUfunction function;
} instance;

/* One member of a family, for one kind of GPU. Never freed. */
typedef struct kernel {
    struct kernel *next;
    const sk_family *family;
    int capability;
    sk_mutex mutex; /* guards the next two, so that only those who need this kernel wait for it */
    sk_image image;
    instance *instances;
    int values[];
} kernel;

static kernel *kernels[BUCKETS];
static sk_mutex table_mutex = SK_MUTEX_INIT;

/* NULL if memory runs out. */
static kernel *find_or_add(const sk_family *family, const void *values, int capability)
{
    const size_t bytes = family->option_count * sizeof(int);
    kernel **bucket = &kernels[sk_hash(SK_HASH_SEED, values, bytes) % BUCKETS];
    sk_lock(&table_mutex);
    kernel *found = *bucket;
    while (found && (found->family != family || found->capability != capability ||
                     memcmp(found->values, values, bytes) != 0)) {
        found = found->next;
    }
    if (!found) {
        found = malloc(sizeof *found + bytes);
        if (found) {
            *found = (kernel){*bucket, family, capability, SK_MUTEX_INIT, {0}, NULL};
            memcpy(found->values, values, bytes);
            *bucket = found;
        }
    }
    sk_unlock(&table_mutex);
    return found;
}

static sk_status load_module(const kernel *k, CUfunction *function)
{
    CUmodule module = NULL;
    SK_TRY(SK_DRIVER(cuModuleLoadData(&module, k->image.bytes)));
    const sk_status status = SK_DRIVER(cuModuleGetFunction(function, module, k->family->name));
    if (status != SK_OK) {
        cuModuleUnload(module);
    }
    return status;
}

static sk_status obtain_locked(kernel *k, const sk_device *device, CUfunction *function)
{
    if (k->image.bytes) {
        return load_module(k, function);
    }
    sk_target target;
    sk_recipe recipe;
    SK_TRY(sk_nvrtc_open(device->newest_cuda));
    SK_TRY(sk_target_choose(k->capability, &target));
    SK_TRY(sk_recipe_write(k->family, k->values, target, &recipe));
    if (sk_disk_cache_load(recipe.text, &k->image)) {
        if (load_module(k, function) == SK_OK) {
            return SK_OK;
        }
        free(k->image.bytes);
        k->image = (sk_image){0};
    }
    SK_TRY(sk_compile(&recipe, &k->image));
    sk_disk_cache_store(recipe.text, &k->image);
    return load_module(k, function);
}

static sk_status function_locked(kernel *k, sk_context *context, CUfunction *function)
{
    instance *vacant = NULL;
    for (instance *each = k->instances; each; each = each->next) {
        if (each->context == context) {
            *function = each->function;
            return SK_OK;
        }
        vacant = each->context->dead ? each : vacant; /* its module went with its context */
    }
    SK_TRY(obtain_locked(k, context->device, function));
    if (!vacant) {
        vacant = malloc(sizeof *vacant);
        if (!vacant) {
            return SK_OUT_OF_HOST_MEMORY();
        }
        vacant->next = k->instances;
        k->instances = vacant;
    }
    vacant->context = context;
    vacant->function = *function;
    return SK_OK;
}

sk_status sk_launch(sk_stream *stream, const sk_family *family, const void *values, int64_t blocks,
                    int threads, void *params)
{
    /* Every block handles hundreds of bytes, so no array that fits a GPU comes near this. */
    if (blocks > INT32_MAX) {
        return SK_FAIL(SK_BAD_VALUE, "the work is too big: it needs %" PRId64 " blocks", blocks);
    }
    kernel *k = find_or_add(family, values, stream->context->device->capability);
    if (!k) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    CUfunction function = NULL;
    sk_lock(&k->mutex);
    const sk_status status = function_locked(k, stream->context, &function);
    sk_unlock(&k->mutex);
    SK_TRY(status);
    return SK_DRIVER(cuLaunchKernel(function, (unsigned)blocks, 1, 1, threads, 1, 1, 0,
                                    stream->handle, &params, NULL));
}
