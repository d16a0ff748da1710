/* How a kernel tells the host which matrices have failed. Shared as interface.h is. */
#pragma once

/* lu_factor's status if L cannot hold a multiplier that matters. A formula's item has the same for
 * an index that is out of bounds. These are counted apart. */
enum { SK_LOST_MULTIPLIER = -1 };

/* With no failure, the counts are 0 and `first` has every bit set. */
typedef struct {
    unsigned long long count, first;
    unsigned long long lost; /* those of `count` that are SK_LOST_MULTIPLIER */
} sk_failures;

/* Any may be null, but `failures` and `alarm` come together. Those two are touched only by a matrix
 * that fails, so a call that succeeds leaves nothing to download or to reset. */
typedef struct {
    int *status;           /* one for each matrix, in C order */
    sk_failures *failures; /* in device memory */
    int *alarm;            /* in host memory that the device can write */
} sk_report;
