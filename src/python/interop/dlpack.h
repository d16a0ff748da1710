/* The binary interface of DLPack 1.x, restated. */
#pragma once

#include <stdint.h>

enum { DL_MAJOR = 1, DL_MINOR = 0 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_PINNED = 3, DL_CUDA_MANAGED = 13 };
enum { DL_READ_ONLY = 1, DL_COPIED = 2 };

/* NumPy's kind for each type code; '?' where NumPy has none. */
#define DL_KINDS "iuf??cb"
enum { DL_UINT = 1, DL_BFLOAT = 4 };

#define DL_CAPSULE "dltensor"
#define DL_VERSIONED_CAPSULE "dltensor_versioned"

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* strides count elements */
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_managed {
    dl_tensor tensor;
    void *manager;
    void (*deleter)(struct dl_managed *self);
} dl_managed;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* A table of C functions that a type of array may offer, from DLPack 1.2 on. */
#define DL_EXCHANGE_ATTRIBUTE "__dlpack_c_exchange_api__"
#define DL_EXCHANGE_CAPSULE "dlpack_exchange_api"

typedef struct {
    uint32_t major, minor;
    void *unused[5];
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} dl_exchange;
