/* A model of the time that a plan takes. Pure. */
#pragma once

#include "device/device.h"
#include "kernels/matmul/stack.h"

/* A multiprocessor's cycles for each product. For the flags, see sk_stack_cuts_sectors and
 * sk_step_work. */
double sk_stack_estimate(const sk_device *device, const sk_stack_plan *plan, bool cuts_sectors,
                         bool sees_conflicts);
