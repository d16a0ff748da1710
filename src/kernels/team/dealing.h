/* How a matrix is dealt to the registers of a team. Shared as interface.h is. */
#pragma once

#include "kernels/base/interface.h"

#ifdef __cplusplus
#define SK_RULE __device__ constexpr
#else
#define SK_RULE static inline
#endif

enum {
    SK_LANE_BYTES = 512,      /* of a matrix, that a lane holds with ease ... */
    SK_MOST_LANE_BYTES = 736, /* ... and at all */
    SK_LU_WIDTH = 8,          /* of the panels in block_lu.cuh */
    SK_REFLECTOR_BATCH = 8    /* in back_transformation.cuh */
};

SK_RULE int sk_slots(int count, int lanes)
{
    return (count + lanes - 1) / lanes;
}

/* The columns of a grid of lanes, for the squarest share of an m x n matrix. Each of them lies in
 * one warp. */
SK_RULE int sk_lanes_across(int lanes, int m, int n)
{
    int across = sk_slots(lanes, SK_WARP);
    for (int down = lanes / across; down > 1 && sk_slots(m, down / 2) + sk_slots(n, 2 * across) <
                                                    sk_slots(m, down) + sk_slots(n, across);
         down /= 2) {
        across *= 2;
    }
    return across;
}

SK_RULE int sk_rows_in_lane(int lanes, int m, int n)
{
    return sk_slots(m, lanes / sk_lanes_across(lanes, m, n));
}

SK_RULE int sk_columns_in_lane(int lanes, int m, int n)
{
    return sk_slots(n, sk_lanes_across(lanes, m, n));
}
