/* Python functions made from descriptors. Their parameters are parsed once, at import. */
#include "python/call/function.h"

#include "python/call/signature.h"
#include "python/convert.h"
#include "python/fuse/trace.h"
#include "python/runtime/runtime.h"
#include "python/streaming/batched.h"

enum { MOST_PARAMETERS = 12, MOST_TEXT = 160, ABSENT = MOST_PARAMETERS };

/* Python tells a built-in function nothing but its module. So each has a module of its own, with
 * this for its state, and still prints and pickles as a plain function. */
typedef struct {
    PyMethodDef method;
    sk_function function;
    sk_signature signature;
    char text[MOST_TEXT]; /* the names point into it */
    const char *names[MOST_PARAMETERS];
    const sk_field *options[MOST_PARAMETERS]; /* that each sets, or NULL */
    int options_end;                          /* none is set from there on */
    int operands[SK_NAMED_OPERANDS], device, stream, status,
        progress; /* places among the parameters */
} definition;

static PyModuleDef holder = {PyModuleDef_HEAD_INIT, .m_name = "skcuda_c._core",
                             .m_size = sizeof(definition)};

PyObject *sk_import_once(const char *prefix, const char *name)
{
    static PyObject *found;
    found = found ? found : PyDict_New();
    PyObject *object = found ? PyDict_GetItemString(found, name) : NULL;
    if (object || !found) {
        return object;
    }
    char path[96] = "";
    sk_append(path, sizeof path, "skcuda_c.%s.%s", prefix, name);
    char *dot = strrchr(path, '.');
    *dot = '\0';
    object = sk_import(path, dot + 1);
    const bool is_kept = object && PyDict_SetItemString(found, name, object) == 0;
    Py_XDECREF(object);
    return is_kept ? object : NULL;
}

/* ---- A call ---- */

/* NumPy takes a tuple of outputs too. */
static PyObject *unwrap_out(PyObject *out)
{
    out = out && PyTuple_Check(out) && PyTuple_Size(out) == 1 ? PyTuple_GetItem(out, 0) : out;
    return out == Py_None ? NULL : out;
}

static sk_status read_arguments(const definition *d, PyObject *const *given, sk_request *request)
{
    sk_task *task = &request->task;
    task->name = d->function.name;
    request->result_type = d->function.result_type;
    if (d->progress != ABSENT) {
        sk_call_allow_chunks(&request->call, task->name, given[d->progress]);
    }
    SK_TRY(sk_is_given(given[d->device]) ? sk_to_device(given[d->device], &request->call.device)
                                         : SK_OK);
    if (given[d->status]) {
        SK_TRY(sk_take_truth(Py_NewRef(given[d->status]), &request->wants_status));
    }
    for (int i = 0; i < task->count; ++i) {
        PyObject *object = given[d->operands[i]];
        request->objects[i] = i < task->inputs ? object : unwrap_out(object);
    }
    for (int i = 0; i < d->options_end; ++i) {
        SK_TRY(given[i] && d->options[i] ? sk_option_read(task, d->options[i], given[i]) : SK_OK);
    }
    return d->function.read ? d->function.read(request, given) : SK_OK;
}

/* Calls that module's `call_builtin` with the function's name, the arguments by name, and the text
 * of its parameters. */
static PyObject *hand_over(const char *module, const definition *d, PyObject *const *given)
{
    PyObject *arguments = PyDict_New();
    for (int i = 0; arguments && i < d->signature.count; ++i) {
        if (given[i] && PyDict_SetItemString(arguments, d->names[i], given[i]) < 0) {
            Py_CLEAR(arguments);
        }
    }
    return SK_DERIVE(arguments, sk_call_python(module, "call_builtin", "sOs", d->function.name,
                                               arguments, d->function.parameters));
}

static inline PyObject *serve(const definition *d, PyObject *const *args, Py_ssize_t nargs,
                              PyObject *keywords, PyObject *(*end)(sk_request *, sk_status))
{
    PyObject *given[MOST_PARAMETERS + 1];
    given[ABSENT] = NULL;
    const sk_status status = sk_signature_bind(&d->signature, args, nargs, keywords, given);
    if (status != SK_OK) {
        return sk_raise(status);
    }
    if (d->function.op->has_traced_form && sk_tracer()) {
        return hand_over("skcuda_c._fuse.forms", d, given);
    }
    sk_request request;
    sk_request_start(&request, d->function.op, d->function.defaults, given[d->stream]);
    PyObject *result = end(&request, read_arguments(d, given, &request));
    if (result || end != sk_request_finish || request.gives_our_array || sk_tracer() ||
        !PyErr_ExceptionMatches(sk_py.tracked_error)) {
        return result;
    }
    PyErr_Clear();
    return hand_over("skcuda_c._frameworks.calls", d, given);
}

static PyObject *call(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords)
{
    return serve(PyModule_GetState(self), args, nargs, keywords, sk_request_finish);
}

/* NULL for any other object than a function that is made here. */
static const definition *definition_of(PyObject *object)
{
    PyObject *self = PyCFunction_Check(object) ? PyCFunction_GetSelf(object) : NULL;
    return self && PyModule_Check(self) && PyModule_GetDef(self) == &holder
               ? PyModule_GetState(self)
               : NULL;
}

/* Takes a function, and then its arguments. Gives None if that has no explanation. */
static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                         PyObject *keywords)
{
    const definition *d = nargs > 0 ? definition_of(args[0]) : NULL;
    return d && d->function.op->explain
               ? serve(d, args + 1, nargs - 1, keywords, sk_request_explain)
               : Py_NewRef(Py_None);
}

/* ---- A definition ---- */

/* False if there is no room for them. */
static bool parse_parameters(definition *d)
{
    sk_signature *signature = &d->signature;
    *signature = (sk_signature){d->function.name, d->names, .positional = -1};
    sk_append(d->text, sizeof d->text, "%s", d->function.parameters);
    for (char *name = d->text, *next = NULL; *name; name = next) {
        if (signature->count == MOST_PARAMETERS) {
            return false;
        }
        char *end = name + strcspn(name, "?,");
        next = end + strspn(end, "?, ");
        if (*name == '*') {
            signature->positional = signature->count;
        } else {
            signature->required += *end != '?' && signature->positional < 0;
            d->names[signature->count++] = name;
        }
        *end = '\0';
    }
    signature->positional = signature->positional < 0 ? signature->count : signature->positional;
    return strlen(d->function.parameters) < sizeof d->text;
}

static int place_of(const definition *d, const char *name)
{
    for (int i = 0; name && i < d->signature.count; ++i) {
        if (strcmp(d->names[i], name) == 0) {
            return i;
        }
    }
    return ABSENT;
}

static bool define(definition *d, sk_function function)
{
    const sk_op *op = function.op;
    function.name = function.name ? function.name : op->name;
    function.parameters = function.parameters ? function.parameters : op->parameters;
    function.result_type = function.result_type ? function.result_type : op->result_type;
    d->function = function;
    d->method = (PyMethodDef)SK_FAST_METHOD(function.name, call, NULL);
    if (!parse_parameters(d) || op->option_bytes > SK_OPTION_BYTES ||
        op->outputs > SK_MAX_OUTPUTS || op->inputs + op->outputs + 1 > SK_CALL_SLOTS) {
        PyErr_Format(PyExc_SystemError, "the descriptor of %s is too large", function.name);
        return false;
    }
    for (int i = 0; i < SK_NAMED_OPERANDS; ++i) {
        d->operands[i] = place_of(d, op->operands[i]);
    }
    for (const sk_field *option = op->options; option && option->name; ++option) {
        const int place = place_of(d, option->name);
        if (place != ABSENT) {
            d->options[place] = option;
            d->options_end = (int)sk_max(d->options_end, place + 1);
        }
    }
    d->device = place_of(d, "device");
    d->stream = place_of(d, "stream");
    d->status = place_of(d, "status");
    d->progress = place_of(d, "progress");
    return true;
}

static bool add_function(PyObject *module, sk_function function)
{
    PyObject *self = PyModule_Create(&holder);
    PyObject *home = self ? PyModule_GetNameObject(self) : NULL;
    definition *d = home ? PyModule_GetState(self) : NULL;
    PyObject *made = d && define(d, function) ? PyCFunction_NewEx(&d->method, self, home) : NULL;
    const bool is_added = made && PyModule_AddObjectRef(module, d->function.name, made) == 0;
    Py_XDECREF(made);
    Py_XDECREF(home);
    /* `self` is never released: the function reads its method while it is being destroyed. */
    return is_added;
}

bool sk_add_functions(PyObject *module, const sk_function *functions)
{
    while (functions->op &&
           ((functions->name && !functions->name[0]) || add_function(module, *functions))) {
        ++functions;
    }
    return !functions->op;
}

/* The names of the functions that a public module is to export. */
static PyObject *list_operations(PyObject *module, PyObject *home)
{
    PyObject *names = PyList_New(0);
    PyObject *name = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t place = 0;
         names && PyDict_Next(PyModule_GetDict(module), &place, &name, &value);) {
        const definition *d = definition_of(value);
        if (d && d->function.name[0] != '_' && d->function.op->module && PyUnicode_Check(home) &&
            PyUnicode_CompareWithASCIIString(home, d->function.op->module) == 0 &&
            PyList_Append(names, name) < 0) {
            Py_CLEAR(names);
        }
    }
    return names;
}

bool sk_add_operations(PyObject *module)
{
    static PyMethodDef methods[] = {SK_FAST_METHOD("_explain", explain, NULL),
                                    {"_operations_of", list_operations, METH_O, NULL},
                                    {0}};
    for (const sk_op *const *op = sk_ops; *op; ++op) {
        if ((*op)->parameters && !add_function(module, (sk_function){.op = *op})) {
            return false;
        }
    }
    return PyModule_AddFunctions(module, methods) == 0;
}
