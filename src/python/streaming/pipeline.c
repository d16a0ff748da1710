/* The host waits once in each step: for the work of the chunk before, when the upload of this one
 * is already queued. That frees the older chunk's input buffers, and lets its results leave. */
#include "python/streaming/pipeline.h"

#include "ops/array/elementwise.h"

static sk_lane *end_of_lanes(const sk_pipeline *p)
{
    return p->stack->lanes + p->stack->count;
}

/* Such an operand is uploaded once, whole. */
static bool is_resident(const sk_pipeline *p, const sk_lane *lane)
{
    return !lane->slot->writes && sk_lane_is_within(lane, &p->largest);
}

/* A host operand's part of a chunk, on the device. */
static sk_view locate(const sk_pipeline *p, const sk_lane *lane, const sk_chunk *chunk)
{
    int64_t bytes = 0;
    sk_view view = sk_lane_dense(lane, &chunk->box, &bytes);
    const int turns = sk_lane_turns(lane, &p->largest, p->pace.is_serial);
    view.address = bytes > 0 ? lane->buffers[chunk->turn % turns]->address : 0;
    return view;
}

static sk_status copy_staged(sk_pipeline *p, const sk_lane *lane, const sk_chunk *chunk,
                             bool uploads)
{
    const sk_view host = sk_lane_cut(lane, &lane->whole, &chunk->box);
    const sk_view device = locate(p, lane, chunk);
    sk_walk walk;
    sk_walk_of_view(&host, &device, lane->slot->operand.is_swapped, &walk);
    return uploads ? sk_staged_copy_upload(p->copier, device.address, &walk)
                   : sk_staged_copy_download(p->copier, &walk, device.address);
}

static sk_chunk whole_stack(const sk_pipeline *p)
{
    return (sk_chunk){.box = sk_stack_box(p->stack, 0, p->stack->items)};
}

static sk_status allocate_buffers(sk_pipeline *p)
{
    for (sk_lane *lane = p->stack->lanes; lane < end_of_lanes(p); ++lane) {
        int64_t bytes = 0;
        sk_lane_dense(lane, &p->largest, &bytes);
        const int turns = sk_lane_turns(lane, &p->largest, p->pace.is_serial);
        for (int i = 0; lane->is_on_host && bytes > 0 && i < turns; ++i) {
            SK_TRY(sk_pool_allocate(p->stream, bytes, &lane->buffers[i]));
        }
    }
    return SK_OK;
}

static sk_status start(sk_pipeline *p)
{
    p->largest = sk_stack_box(p->stack, 0, p->pace.most);
    p->working = (sk_chunk){0};
    const sk_status status = allocate_buffers(p);
    p->is_cramped = sk_lacks_device_memory(status);
    SK_TRY(status);
    SK_TRY(sk_staged_copy_take(p->stream, &p->copier));
    const sk_chunk all = whole_stack(p);
    for (const sk_lane *lane = p->stack->lanes; lane < end_of_lanes(p); ++lane) {
        SK_TRY(lane->is_on_host && is_resident(p, lane) ? copy_staged(p, lane, &all, true) : SK_OK);
    }
    return SK_OK;
}

static sk_status upload(sk_pipeline *p, const sk_chunk *chunk)
{
    for (const sk_lane *lane = p->stack->lanes; lane < end_of_lanes(p); ++lane) {
        const bool travels = lane->is_on_host && lane->slot->reads && !is_resident(p, lane);
        SK_TRY(travels ? copy_staged(p, lane, chunk, true) : SK_OK);
    }
    return SK_OK;
}

static sk_status download(sk_pipeline *p, const sk_chunk *chunk)
{
    for (const sk_lane *lane = p->stack->lanes; lane < end_of_lanes(p); ++lane) {
        const bool travels = lane->is_on_host && lane->slot->writes && chunk->items > 0;
        SK_TRY(travels ? copy_staged(p, lane, chunk, false) : SK_OK);
    }
    p->done += chunk->items;
    return SK_OK;
}

/* ---- The work ---- */

static sk_view view_of(const sk_pipeline *p, const sk_lane *lane, const sk_chunk *chunk)
{
    if (!lane->is_on_host) {
        return sk_lane_cut(lane, &lane->whole, &chunk->box);
    }
    if (!is_resident(p, lane)) {
        return locate(p, lane, chunk);
    }
    const sk_chunk all = whole_stack(p);
    const sk_view resident = locate(p, lane, &all);
    return sk_lane_cut(lane, &resident, &chunk->box);
}

/* A part of a new result on the device that the work could not write in place is made aside. */
static sk_status point_at(sk_pipeline *p, sk_lane *lane, const sk_chunk *chunk)
{
    sk_slot *slot = lane->slot;
    sk_view *view = &slot->operand.view;
    *view = view_of(p, lane, chunk);
    if (lane->is_on_host || !slot->writes || slot->is_given || p->task->op->takes_any_result ||
        (sk_view_is_contiguous(view) && view->address % SK_CHUNK_BYTES == 0)) {
        return SK_OK;
    }
    sk_scratch aside = {0};
    SK_TRY(sk_scratch_allocate(p->stream, view->dtype, &view->shape, &aside));
    lane->buffers[0] = aside.buffer;
    *view = aside.view;
    return SK_OK;
}

static void free_buffers(const sk_pipeline *p, sk_lane *lane)
{
    for (int i = 0; i < SK_MOST_TURNS && lane->buffers[i]; ++i) {
        sk_pool_free(lane->buffers[i], p->stream);
        lane->buffers[i] = NULL;
    }
}

static sk_status queue_work(sk_pipeline *p, sk_chunk *chunk)
{
    for (sk_lane *lane = p->stack->lanes; lane < end_of_lanes(p); ++lane) {
        SK_TRY(point_at(p, lane, chunk));
    }
    sk_task part = *p->task;
    part.whole = p->whole;
    part.stack = sk_task_stack(&part);
    part.report = (sk_report){.status = part.status ? (int *)part.status->address : NULL};
    SK_TRY(part.failures ? sk_failure_flag_start(p->stream, &part.report, &chunk->flag) : SK_OK);
    SK_TRY(sk_task_queue(p->stream, &part));
    for (const sk_lane *lane = p->stack->lanes; lane < end_of_lanes(p); ++lane) {
        if (!lane->is_on_host && lane->buffers[0]) {
            const sk_view place = view_of(p, lane, chunk);
            SK_TRY(sk_copy(p->stream, &lane->slot->operand.view, &place));
        }
    }
    return SK_OK;
}

/* Waits for the chunk's work, and counts its failures if it is `wanted`. */
static sk_status settle(sk_pipeline *p, sk_chunk *chunk, bool is_wanted)
{
    sk_failure_flag *flag = chunk->flag;
    chunk->flag = NULL;
    if (!flag) {
        return SK_DRIVER(cuStreamSynchronize(p->stream->handle));
    }
    sk_failures found;
    SK_TRY(sk_failure_flag_finish(p->stream, flag, &found));
    if (found.count > 0 && is_wanted) {
        const uint64_t first = sk_stack_index(p->stack, &chunk->box, (int64_t)found.first);
        sk_failures_add(p->task->failures, &found, first);
    }
    return SK_OK;
}

/* If it fails, the chunk is as if it had never come. */
static sk_status work(sk_pipeline *p, sk_chunk *chunk)
{
    const sk_status status = queue_work(p, chunk);
    for (sk_lane *lane = p->stack->lanes; lane < end_of_lanes(p); ++lane) {
        if (!lane->is_on_host) {
            free_buffers(p, lane);
        }
    }
    if (status == SK_OK) {
        p->working = *chunk;
    } else {
        SK_QUIETLY(settle(p, chunk, false));
    }
    return status;
}

/* ---- Steps ---- */

/* A buffer that goes both ways is filled again two steps after its download was queued. */
static sk_status order_streams(sk_pipeline *p)
{
    SK_TRY(sk_staged_copy_precede(p->copier, p->stream));
    for (const sk_lane *lane = p->stack->lanes; lane < end_of_lanes(p); ++lane) {
        if (lane->is_on_host && lane->slot->reads && lane->slot->writes) {
            return sk_staged_copy_fence(p->copier);
        }
    }
    return SK_OK;
}

/* Takes the chunk that is being worked on out of the pipeline, once its work has ended. */
static sk_status retire(sk_pipeline *p, sk_chunk *retired)
{
    *retired = p->working;
    p->working.items = 0;
    p->working.flag = NULL;
    return retired->items > 0 ? settle(p, retired, true) : SK_OK;
}

static sk_status complete(sk_pipeline *p)
{
    sk_chunk last;
    SK_TRY(retire(p, &last));
    return download(p, &last);
}

sk_status sk_pipeline_step(sk_pipeline *pipeline)
{
    sk_pipeline *p = pipeline;
    p->is_cramped = false;
    SK_TRY(p->copier ? SK_OK : start(p));
    const int64_t first = p->done + p->working.items;
    sk_chunk next = {sk_stack_box(p->stack, first, p->pace.most), .turn = p->working.turn + 1};
    next.items = sk_shape_size(&next.box.shape);
    SK_TRY(upload(p, &next));
    SK_TRY(order_streams(p));

    sk_chunk before;
    SK_TRY(retire(p, &before));
    const sk_status worked = work(p, &next);
    SK_TRY(download(p, &before));
    p->is_cramped = sk_lacks_device_memory(worked);
    SK_TRY(worked);

    if (first + next.items == p->stack->items) {
        return sk_pipeline_stop(p);
    }
    if (p->pace.is_serial) {
        SK_TRY(complete(p));
        return sk_staged_copy_fence(p->copier);
    }
    return SK_OK;
}

sk_status sk_pipeline_stop(sk_pipeline *pipeline)
{
    sk_status status = SK_OK;
    if (pipeline->copier) {
        status = complete(pipeline);
        if (status != SK_OK) {
            cuStreamSynchronize(pipeline->stream->handle);
        }
        SK_FINALLY(status, sk_staged_copy_finish(pipeline->copier));
        pipeline->copier = NULL;
    }
    for (sk_lane *lane = pipeline->stack->lanes; lane < end_of_lanes(pipeline); ++lane) {
        free_buffers(pipeline, lane);
    }
    return status;
}
