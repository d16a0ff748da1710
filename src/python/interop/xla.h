/* The part of the binary interface of XLA's foreign functions that we use, restated. Each struct
 * but a span starts with its size and a list of extensions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { XLA_MAJOR = 0, XLA_NEWEST_MINOR = 4 };
enum { XLA_METADATA = 1 }; /* a type of extension */
enum { XLA_UNKNOWN = 2 };  /* a code of errors */

typedef struct xla_extension {
    size_t size;
    int type;
    struct xla_extension *next;
} xla_extension;

typedef struct {
    size_t size;
    xla_extension *extensions;
    int major, minor;
} xla_version;

typedef struct {
    size_t size;
    xla_version version;
    uint32_t traits;
} xla_metadata;

typedef struct {
    xla_extension base;
    xla_metadata *metadata;
} xla_metadata_extension;

typedef struct {
    size_t size;
    xla_extension *extensions;
    int dtype;
    void *data;
    int64_t rank;
    const int64_t *extents;
} xla_buffer;

typedef struct {
    size_t size;
    xla_extension *extensions;
    int64_t count;
    const int *types;
    xla_buffer **items;
} xla_buffers;

typedef struct {
    const char *start;
    size_t length;
} xla_span;

typedef struct {
    size_t size;
    xla_extension *extensions;
    int64_t count;
    const int *types;
    xla_span **names;
    void **values;
} xla_attributes;

typedef struct {
    size_t size;
    xla_extension *extensions;
    const char *message;
    int code;
} xla_error_request;

typedef struct {
    size_t size;
    xla_extension *extensions;
    void *context;
    void *stream;
} xla_stream_request;

typedef struct {
    size_t size;
    xla_extension *extensions;
    void *context;
    int32_t ordinal;
} xla_ordinal_request;

/* Each function gives NULL, or an error for the handler to return. */
typedef struct {
    size_t size;
    xla_extension *extensions;
    xla_version version;
    const void *internal;
    void *(*create_error)(xla_error_request *request);
    void *unused[3];
    void *(*get_stream)(xla_stream_request *request);
    void *unused_too[12];
    void *(*get_ordinal)(xla_ordinal_request *request);
} xla_api;

typedef struct {
    size_t size;
    xla_extension *extensions;
    const xla_api *api;
    void *context;
    int stage;
    xla_buffers arguments, results;
    xla_attributes attributes;
} xla_frame;
