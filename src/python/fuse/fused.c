/* The call of a fused function. Its subclass in skcuda_c/_fuse/ has these attributes:
 *
 *     _ranks     bytes: the number of core axes of each argument
 *     _programs  a dict, for this file to keep what it has made
 *     _fuses     whether to fuse at all
 *     _formula   takes the core shape and dtype of each argument, and the static ones
 *     _key       turns the static ones into a part of a key
 *     _inline    takes a call from within another formula
 *     _tracked   takes one whose operands PyTorch or JAX keeps track of */
#include "python/fuse/trace.h"

#include "fuse/program.h"
#include "python/call/capture.h"
#include "python/call/function.h"
#include "python/convert.h"
#include "python/cpu/cpu.h"
#include "python/functions/functions.h"
#include "python/streaming/batched.h"

#include <stdlib.h>

#define PROGRAM_CAPSULE "skcuda_c.program"

enum { OUT, STREAM, STATUS, PROGRESS, KEYWORDS };

/* The request comes last, so that it need not be cleared. */
typedef struct {
    PyObject *self;
    PyObject *keywords[KEYWORDS]; /* borrowed, or NULL */
    PyObject *statics;            /* a dict of the other keywords, or NULL */
    PyObject *ranks;
    sk_specialization kind;

    sk_dtype dtypes[SK_MAX_OPERANDS];
    sk_view layouts[SK_MAX_OPERANDS];
    sk_slot slots[SK_MAX_OPERANDS];
    sk_request request;
} fused_call;

static int rank_of(const fused_call *c, int argument)
{
    return PyBytes_AsString(c->ranks)[argument];
}

/* ---- Arguments ---- */

static sk_status read_keywords(fused_call *c, PyObject *kwargs)
{
    static const char *const names[] = {"out", "stream", "status", "progress", NULL};
    PyObject *name = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t place = 0; kwargs && PyDict_Next(kwargs, &place, &name, &value);) {
        const int found = sk_find_word(name, names);
        if (found >= 0) {
            c->keywords[found] = value;
        } else {
            c->statics = c->statics ? c->statics : PyDict_New();
            SK_TRY(c->statics && PyDict_SetItem(c->statics, name, value) == 0 ? SK_OK : SK_RAISED);
        }
    }
    return SK_OK;
}

static const char *argument_name(int index)
{
    static char names[SK_MAX_OPERANDS][sizeof "argument 99"];
    if (!names[index][0]) {
        sk_append(names[index], sizeof names[index], "argument %d", index + 1);
    }
    return names[index];
}

/* One number on the host travels in the launch, as those of a ufunc do. */
static sk_status take_number(fused_call *c, int i)
{
    sk_call *call = &c->request.call;
    sk_operand *operand = &call->slots[call->count - 1].operand;
    PyObject *array = (PyObject *)sk_view_to_ndarray(&operand->view);
    PyObject *number = SK_DERIVE(array, PyObject_CallMethod(array, "item", NULL));
    sk_operand_clear(operand);
    --call->count;
    c->request.task.operands[i] = NULL;
    c->kind.numbers |= UINT32_C(1) << i;
    return SK_CONSUME(number, sk_to_scalar(number, c->dtypes[i],
                                           &((sk_fused_options *)c->request.options)->numbers[i]));
}

static sk_status import_arguments(fused_call *c, PyObject *args)
{
    sk_task *task = &c->request.task;
    const int count = (int)PyBytes_Size(c->ranks);
    if (PyTuple_Size(args) != count) {
        return SK_FAIL_WITH(
            PyExc_TypeError,
            "%R takes %d arguments by position, but got %zd; keyword arguments are static", c->self,
            count, PyTuple_Size(args));
    }
    bool has_stack = false;
    for (int i = 0; i < count; ++i) {
        task->names[i] = argument_name(i);
        SK_TRY(sk_call_input(&c->request.call, PyTuple_GetItem(args, i), task->names[i],
                             &task->operands[i]));
        const sk_operand *operand = &c->slots[c->request.call.count - 1].operand;
        const int ndim = operand->view.shape.ndim;
        c->dtypes[i] = operand->view.dtype;
        c->kind.shared |= (uint32_t)(ndim == rank_of(c, i)) << i;
        has_stack |= ndim > rank_of(c, i);
        SK_TRY(ndim == 0 && operand->kind == SK_NUMPY && !operand->is_swapped ? take_number(c, i)
                                                                              : SK_OK);
    }
    c->kind.shared = has_stack ? c->kind.shared : 0; /* a lone item is fused too */
    task->inputs = task->count = count + 1;
    task->operands[count] = NULL;
    task->names[count] = NULL;
    return SK_OK;
}

static sk_status import_outs(fused_call *c)
{
    sk_task *task = &c->request.task;
    PyObject *out = c->keywords[OUT];
    task->has_out = sk_is_given(out);
    const Py_ssize_t count = !task->has_out ? 0 : PyTuple_Check(out) ? PyTuple_Size(out) : 1;
    SK_TRY(task->inputs + count < SK_MAX_OPERANDS
               ? SK_OK
               : SK_FAIL(SK_BAD_VALUE, "out has too many arrays"));
    for (Py_ssize_t i = 0; i < count; ++i, ++task->count) {
        task->names[task->count] = "out";
        SK_TRY(sk_call_output(&c->request.call, PyTuple_Check(out) ? PyTuple_GetItem(out, i) : out,
                              "out", false, &task->operands[task->count]));
    }
    return SK_OK;
}

/* ---- The program ---- */

/* It has fewer axes than its rank if the argument has. */
static const int64_t *find_core(const fused_call *c, int i, int *ndim)
{
    const sk_view *view = c->request.task.operands[i];
    *ndim = view ? (int)sk_min(view->shape.ndim, rank_of(c, i)) : 0;
    return view ? view->shape.extents + view->shape.ndim - *ndim : NULL;
}

static PyObject *make_key(const fused_call *c)
{
    int64_t words[2 + SK_MAX_OPERANDS * (SK_MAX_DIMS + 1)];
    int count = 0;
    words[count++] = (int64_t)((uint64_t)c->kind.shared << 32 | c->kind.numbers);
    words[count++] = (int64_t)(intptr_t)c->kind.device;
    for (int i = 0; i < c->request.task.inputs - 1; ++i) {
        int ndim = 0;
        const int64_t *extents = find_core(c, i, &ndim);
        words[count++] = (int64_t)ndim * SK_DTYPE_COUNT + c->dtypes[i];
        for (int axis = 0; axis < ndim; ++axis) {
            words[count++] = extents[axis];
        }
    }
    PyObject *key =
        PyBytes_FromStringAndSize((const char *)words, count * (Py_ssize_t)sizeof *words);
    return key && c->statics
               ? Py_BuildValue("NN", key, PyObject_CallMethod(c->self, "_key", "O", c->statics))
               : key;
}

static PyObject *find_formula(const fused_call *c)
{
    const int count = c->request.task.inputs - 1;
    PyObject *cores = PyTuple_New(count);
    for (int i = 0; cores && i < count; ++i) {
        int ndim = 0;
        const int64_t *extents = find_core(c, i, &ndim);
        PyObject *core = Py_BuildValue("NN", sk_integers_to_tuple(extents, ndim),
                                       sk_dtype_to_descr(c->dtypes[i]));
        if (!core || PyTuple_SetItem(cores, i, core) < 0) {
            Py_CLEAR(cores);
        }
    }
    return SK_DERIVE(cores, PyObject_CallMethod(c->self, "_formula", "OO", cores,
                                                c->statics ? c->statics : Py_None));
}

static void destroy_program(PyObject *capsule)
{
    sk_fused_program *program = PyCapsule_GetPointer(capsule, PROGRAM_CAPSULE);
    sk_fused_program_clear(program);
    free(program);
}

/* They are uploaded now, even within the block of a Graph. */
static PyObject *upload_constants(const sk_fused_program *program, sk_device *device)
{
    if (!device || !program->reads_constants) {
        return Py_NewRef(Py_None);
    }
    sk_view bytes;
    sk_view_init(&bytes, SK_UINT8, &(sk_shape){1, {program->formula.constant_bytes}});
    bytes.address = (uintptr_t)program->formula.constants;
    PyObject *host = (PyObject *)sk_view_to_ndarray(&bytes);
    PyObject *ordinal = host ? PyLong_FromLong(device->ordinal) : NULL;
    sk_capture *capture = sk_capture_exchange(NULL);
    PyObject *array = SK_DERIVE(ordinal, sk_asarray(host, (sk_asarray_options){.device = ordinal}));
    sk_capture_exchange(capture);
    return sk_release_for(host, array);
}

static sk_status compile(fused_call *c, PyObject *traced, sk_fused_program *program)
{
    const sk_formula *formula = PyCapsule_GetPointer(traced, SK_FORMULA_CAPSULE);
    SK_TRY(formula ? sk_take_truth(sk_attribute(c->self, "_fuses"), &c->kind.fuses) : SK_RAISED);
    return sk_fused_program_make(formula, c->kind, sk_cpu_run, program);
}

/* The pair of a program and its constants on the device. */
static PyObject *make_entry(fused_call *c)
{
    sk_fused_program *program = calloc(1, sizeof *program);
    PyObject *capsule =
        program ? PyCapsule_New(program, PROGRAM_CAPSULE, destroy_program) : PyErr_NoMemory();
    if (!capsule) {
        free(program);
        return NULL;
    }
    PyObject *traced = find_formula(c);
    const sk_status status = SK_CONSUME(traced, compile(c, traced, program));
    return status == SK_OK
               ? Py_BuildValue("NN", capsule, upload_constants(program, c->request.call.device))
               : sk_release_for(capsule, sk_raise(status));
}

/* The constants may have gone with their context. */
static bool is_usable(PyObject *entry)
{
    PyObject *constants = entry ? PyTuple_GetItem(entry, 1) : NULL;
    return constants &&
           (constants == Py_None || sk_array_check_alive((sk_array *)constants) == SK_OK);
}

static sk_status find_entry(fused_call *c, PyObject *programs, PyObject *key)
{
    PyObject **entry = &c->request.held;
    *entry = Py_XNewRef(PyDict_GetItemWithError(programs, key));
    if (is_usable(*entry) || PyErr_Occurred()) {
        return sk_made(*entry);
    }
    Py_XDECREF(*entry);
    *entry = make_entry(c);
    return *entry && PyDict_SetItem(programs, key, *entry) == 0 ? SK_OK : SK_RAISED;
}

static const sk_fused_program *program_of(PyObject *entry)
{
    return PyCapsule_GetPointer(PyTuple_GetItem(entry, 0), PROGRAM_CAPSULE);
}

static sk_status adopt_program(fused_call *c)
{
    sk_request *request = &c->request;
    sk_task *task = &request->task;
    const sk_fused_program *program = ((sk_fused_options *)task->options)->program =
        program_of(request->held);
    const sk_formula *formula = &program->formula;
    task->name = request->call.batched_name = formula->name;
    task->fault = formula->status == SK_NONE ? NULL : formula->fault;
    if (task->has_out && task->count - task->inputs != formula->results) {
        return SK_FAIL(SK_BAD_VALUE, "%s has %d results, so out must be a tuple of as many arrays",
                       formula->name, formula->results);
    }
    for (; task->count < task->inputs + formula->results; ++task->count) {
        task->operands[task->count] = NULL;
        task->names[task->count] = NULL;
    }
    PyObject *constants = PyTuple_GetItem(request->held, 1);
    if (constants != Py_None) {
        SK_TRY(sk_call_input(&request->call, constants, "a large constant",
                             &task->operands[formula->arguments]));
        c->slots[request->call.count - 1].is_kindless = true;
    }
    return sk_capture_keep(request->held);
}

static sk_status prepare(fused_call *c, PyObject *args)
{
    sk_request *request = &c->request;
    request->call.slots = c->slots;
    request->layouts = c->layouts;
    request->is_imported = true;
    sk_call_allow_chunks(&request->call, "fused", c->keywords[PROGRESS]);
    SK_TRY(c->keywords[STATUS]
               ? sk_take_truth(Py_NewRef(c->keywords[STATUS]), &request->wants_status)
               : SK_OK);
    SK_TRY(sk_made(c->ranks = sk_attribute(c->self, "_ranks")));
    SK_TRY(import_arguments(c, args));
    SK_TRY(import_outs(c));
    SK_TRY(sk_call_place(&request->call));
    c->kind.device = request->call.device;
    PyObject *programs = sk_attribute(c->self, "_programs");
    PyObject *key = programs ? make_key(c) : NULL;
    SK_TRY(sk_release_after(programs, SK_CONSUME(key, find_entry(c, programs, key))));
    return adopt_program(c);
}

/* ---- Calls and explanations ---- */

static PyObject *describe_segments(const sk_fused_program *program)
{
    PyObject *list = PyList_New(0);
    for (const sk_segment *s = program->segments;
         list && s < program->segments + program->segment_count; ++s) {
        const char *name = s->family ? "" : program->formula.steps[s->first].task->name;
        PyObject *row = Py_BuildValue("siiiis", name, s->end - s->first, s->lanes, s->threads,
                                      s->shared_bytes, s->family ? s->family->preamble : "");
        if (SK_CONSUME(row, PyList_Append(list, row) == 0 ? SK_OK : SK_RAISED) != SK_OK) {
            Py_CLEAR(list);
        }
    }
    return list;
}

static PyObject *finish_explanation(sk_request *request, sk_status status)
{
    PyObject *entry = Py_XNewRef(request->held);
    PyObject *found = sk_request_explain(request, status);
    const sk_fused_program *program = found ? program_of(entry) : NULL;
    return sk_release_for(entry, found ? Py_BuildValue("NNiLL", found, describe_segments(program),
                                                       program->formula.shared_steps,
                                                       (long long)program->traffic,
                                                       (long long)program->plain_traffic)
                                       : NULL);
}

static PyObject *serve(PyObject *self, PyObject *args, PyObject *kwargs,
                       PyObject *(*end)(sk_request *, sk_status))
{
    fused_call c;
    memset(&c, 0, offsetof(fused_call, dtypes));
    c.self = self;
    const sk_status status = read_keywords(&c, kwargs);
    sk_request_start(&c.request, &sk_fused_op, NULL, c.keywords[STREAM]);
    PyObject *result = end(&c.request, status == SK_OK ? prepare(&c, args) : status);
    Py_XDECREF(c.ranks);
    Py_XDECREF(c.statics);
    return result;
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *kwargs)
{
    if (!sk_tracer()) {
        PyObject *result = serve(self, args, kwargs, sk_request_finish);
        if (result || !PyErr_ExceptionMatches(sk_py.tracked_error)) {
            return result;
        }
        PyErr_Clear();
    }
    PyObject *method = sk_attribute(self, sk_tracer() ? "_inline" : "_tracked");
    return SK_DERIVE(method, PyObject_Call(method, args, kwargs));
}

static PyObject *explain(PyObject *self, PyObject *args, PyObject *kwargs)
{
    return sk_tracer()
               ? PyErr_Format(PyExc_TypeError, "explain a fused function from outside any formula")
               : serve(self, args, kwargs, finish_explanation);
}

PyType_Spec sk_fused_spec = {
    "skcuda_c._core._Fused", sizeof(PyObject), 0, SK_TYPE_FLAGS | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){{Py_tp_call, call},
                    {Py_tp_methods, (PyMethodDef[]){SK_KEYWORD_METHOD("_explain", explain), {0}}},
                    {0}}};
