// kinegate.h for the package's Python, which checks every array and guards each handle with a lock.
// kinegate/_kinegate.pyi lists what is here.
#include "python/result.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char CAPSULE[] = "kinegate.handle";
static PyObject *failure;

// One of the library's objects, and the warnings that it has logged from any thread.
typedef struct {
    kg_estimator *estimator;
    kg_analyser *analyser;
    kg_puller *puller;
    kg_logger log;
    pid_t process;
    pthread_mutex_t lock;
    char warnings[8192]; // A line each.
} handle;

#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        statement;                                                                                 \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

static PyObject *text_of(const char *text) {
    return PyUnicode_DecodeFSDefault(text);
}

static PyObject *fail(kg_status status) {
    PyObject *arguments = Py_BuildValue("iN", status, text_of(kg_last_error()));
    if (arguments)
        PyErr_SetObject(failure, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

// ---- Handles ----

static void keep_warning(void *user, kg_log_level level, const char *message) {
    handle *self = user;
    pthread_mutex_lock(&self->lock);
    size_t used = strlen(self->warnings);
    if (level == KG_LOG_WARNING)
        snprintf(self->warnings + used, sizeof self->warnings - used, "%s\n", message);
    pthread_mutex_unlock(&self->lock);
}

// Once the GIL is let go, another thread that calls `stop` must find nothing.
static void close_objects(handle *self) {
    kg_puller *puller = self->puller;
    self->puller = NULL;
    WITHOUT_GIL(kg_estimator_close(&self->estimator); kg_analyser_close(&self->analyser);
                kg_puller_close(&puller));
}

// A forked child has none of its parent's threads to wait for, and must not touch its outputs.
static void destroy(PyObject *capsule) {
    handle *self = PyCapsule_GetPointer(capsule, CAPSULE);
    if (self->process != getpid())
        return;
    close_objects(self);
    free(self);
}

static PyObject *new_handle(handle **made) {
    handle *self = *made = malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    *self = (handle){
        .log = {keep_warning, self}, .process = getpid(), .lock = PTHREAD_MUTEX_INITIALIZER};
    PyObject *capsule = PyCapsule_New(self, CAPSULE, destroy);
    if (!capsule)
        free(self);
    return capsule;
}

static PyObject *opened(PyObject *capsule, kg_status status) {
    if (!status)
        return capsule;
    fail(status);
    Py_DECREF(capsule);
    return NULL;
}

// For "O&".
static int read_handle(PyObject *capsule, void *place) {
    return (*(handle **)place = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static PyObject *take_warnings(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *self;
    if (!PyArg_ParseTuple(arguments, "O&", read_handle, &self))
        return NULL;
    pthread_mutex_lock(&self->lock);
    PyObject *text = text_of(self->warnings);
    *self->warnings = '\0';
    pthread_mutex_unlock(&self->lock);
    return text;
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *self;
    if (!PyArg_ParseTuple(arguments, "O&", read_handle, &self))
        return NULL;
    if (self->puller)
        kg_puller_stop(self->puller);
    Py_RETURN_NONE;
}

static PyObject *close_handle(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *self;
    if (!PyArg_ParseTuple(arguments, "O&", read_handle, &self))
        return NULL;
    close_objects(self);
    Py_RETURN_NONE;
}

// ---- Arrays, each for "O&". The call's arguments keep them alive. ----

// Floats in three dimensions are planes. Anything else is rows of packed pixels.
static int read_image(PyObject *array, void *place) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_STRIDES))
        return 0;
    kg_image *image = place;
    *image = (kg_image){.struct_size = sizeof *image};
    bool is_planar = view.ndim == 3 && view.itemsize == sizeof(float);
    for (int i = 0; i < (is_planar ? 3 : 1); i++) {
        image->planes[i] = (const uint8_t *)view.buf + i * view.strides[0];
        image->strides[i] = view.strides[is_planar];
    }
    PyBuffer_Release(&view);
    return 1;
}

static int read_address(PyObject *array, void *place) {
    Py_buffer view = {0};
    if (array != Py_None && PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS))
        return 0;
    *(void **)place = view.buf;
    PyBuffer_Release(&view);
    return 1;
}

// ---- Flow between two images ----

static PyObject *open_estimator(PyObject *Py_UNUSED(module), PyObject *arguments) {
    kg_estimator_settings settings = {.struct_size = sizeof settings};
    if (!PyArg_ParseTuple(arguments, "iissyi", &settings.height, &settings.width,
                          &settings.pixel_format, &settings.preset, &settings.model,
                          &settings.threads))
        return NULL;
    handle *self;
    PyObject *capsule = new_handle(&self);
    if (!capsule)
        return NULL;
    kg_status status;
    WITHOUT_GIL(status = kg_estimator_open(&self->estimator, &settings, &self->log));
    return opened(capsule, status);
}

static PyObject *flow(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *self;
    kg_image first, second;
    kg_flow_buffers to = {.struct_size = sizeof to};
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O&O&", read_handle, &self, read_image, &first,
                          read_image, &second, read_address, &to.flow, read_address, &to.confidence,
                          read_address, &to.backward_flow, read_address, &to.backward_confidence))
        return NULL;
    kg_status status;
    WITHOUT_GIL(status = kg_estimator_flow(self->estimator, &first, &second, &to));
    return status ? fail(status) : Py_NewRef(Py_None);
}

static PyObject *colour_flow(PyObject *Py_UNUSED(module), PyObject *arguments) {
    void *rgb, *vectors;
    int height, width;
    if (!PyArg_ParseTuple(arguments, "O&O&ii", read_address, &rgb, read_address, &vectors, &height,
                          &width))
        return NULL;
    WITHOUT_GIL(kg_colour_flow(rgb, vectors, width, height));
    Py_RETURN_NONE;
}

// ---- Pipelines ----

// A pipeline's first edit says where it comes from.
static kg_status apply_edit(kg_pipeline **pipeline, const char *name, const char *value,
                            const kg_logger *log) {
    if (!strcmp(name, "file"))
        return kg_pipeline_open(pipeline, *value ? value : NULL, log);
    if (!strcmp(name, "yaml"))
        return kg_pipeline_parse(pipeline, value, strlen(value), NULL, log);
    if (!strcmp(name, "input"))
        return kg_pipeline_input(*pipeline, value);
    if (!strcmp(name, "preset"))
        return kg_pipeline_preset(*pipeline, value);
    if (!strcmp(name, "set"))
        return kg_pipeline_set(*pipeline, value);
    return kg_pipeline_flag(*pipeline, name, *value ? value : NULL);
}

// Gives a new handle, and the pipeline of a list of edits, which logs to it.
static PyObject *new_pipeline(PyObject *edits, handle **self, kg_pipeline **pipeline) {
    PyObject *capsule = new_handle(self);
    *pipeline = NULL;
    for (Py_ssize_t i = 0; capsule && i < PyList_Size(edits); i++) {
        const char *name, *value;
        if (PyArg_ParseTuple(PyList_GetItem(edits, i), "sy", &name, &value))
            capsule = opened(capsule, apply_edit(pipeline, name, value, &(*self)->log));
        else
            Py_CLEAR(capsule);
    }
    if (!capsule)
        kg_pipeline_close(pipeline);
    return capsule;
}

static PyObject *check_edits(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *edits;
    if (!PyArg_ParseTuple(arguments, "O!", &PyList_Type, &edits))
        return NULL;
    handle *self;
    kg_pipeline *pipeline;
    PyObject *capsule = new_pipeline(edits, &self, &pipeline);
    kg_pipeline_close(&pipeline);
    return capsule;
}

static PyObject *flags(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    PyObject *takes_value = PyDict_New();
    for (int i = 0; takes_value && kg_flag_at(i); i++)
        if (PyDict_SetItemString(takes_value, kg_flag_at(i)->name,
                                 kg_flag_at(i)->value ? Py_True : Py_False))
            Py_CLEAR(takes_value);
    return takes_value;
}

// ---- Pushing ----

static PyObject *open_analyser(PyObject *Py_UNUSED(module), PyObject *arguments) {
    kg_analyser_settings settings = {.struct_size = sizeof settings};
    PyObject *edits;
    int overwrite;
    if (!PyArg_ParseTuple(arguments, "O!Iipiisdi", &PyList_Type, &edits, &settings.give,
                          &settings.threads, &overwrite, &settings.height, &settings.width,
                          &settings.pixel_format, &settings.rate, &settings.ticks_per_second))
        return NULL;
    settings.overwrite = overwrite;
    handle *self;
    kg_pipeline *pipeline;
    PyObject *capsule = new_pipeline(edits, &self, &pipeline);
    if (!capsule)
        return NULL;
    kg_status status;
    WITHOUT_GIL(status = kg_analyser_open(&self->analyser, pipeline, &settings));
    kg_pipeline_close(&pipeline);
    return opened(capsule, status);
}

static PyObject *push(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *self;
    kg_image image;
    long long timestamp;
    int restart;
    if (!PyArg_ParseTuple(arguments, "O&O&Lp", read_handle, &self, read_image, &image, &timestamp,
                          &restart))
        return NULL;
    image.timestamp = timestamp;
    image.restart = restart;
    const kg_result *result;
    kg_status status;
    WITHOUT_GIL(status = kg_analyser_push(self->analyser, &image, &result));
    return status ? fail(status) : describe_result(result);
}

static PyObject *finish(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *self;
    if (!PyArg_ParseTuple(arguments, "O&", read_handle, &self))
        return NULL;
    const kg_result *result;
    kg_status status;
    WITHOUT_GIL(status = kg_analyser_finish(self->analyser, &result));
    return status ? fail(status) : describe_result(result);
}

// ---- Pulling ----

static PyObject *open_puller(PyObject *Py_UNUSED(module), PyObject *arguments) {
    kg_puller_settings settings = {.struct_size = sizeof settings};
    PyObject *edits;
    int overwrite;
    if (!PyArg_ParseTuple(arguments, "O!Iip", &PyList_Type, &edits, &settings.give,
                          &settings.threads, &overwrite))
        return NULL;
    settings.overwrite = overwrite;
    handle *self;
    kg_pipeline *pipeline;
    PyObject *capsule = new_pipeline(edits, &self, &pipeline);
    if (!capsule)
        return NULL;
    kg_status status = kg_puller_open(&self->puller, pipeline, &settings);
    kg_pipeline_close(&pipeline);
    return opened(capsule, status);
}

static PyObject *pull(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *self;
    double seconds;
    if (!PyArg_ParseTuple(arguments, "O&d", read_handle, &self, &seconds))
        return NULL;
    bool is_ready = kg_puller_wait(self->puller, 0);
    if (!is_ready)
        WITHOUT_GIL(is_ready = kg_puller_wait(self->puller, seconds));
    if (!is_ready)
        Py_RETURN_NONE;
    const kg_result *result;
    kg_status status = kg_puller_next(self->puller, &result);
    if (status == KG_FAILED || status == KG_INVALID)
        return fail(status);
    return status ? PyLong_FromLong(status) : describe_result(result);
}

// ---- The module ----

#define FUNCTION(name)                                                                             \
    { #name, name, METH_VARARGS, NULL }
static PyMethodDef functions[] = {FUNCTION(take_warnings), FUNCTION(stop),
                                  FUNCTION(close_handle),  FUNCTION(open_estimator),
                                  FUNCTION(flow),          FUNCTION(colour_flow),
                                  FUNCTION(check_edits),   FUNCTION(flags),
                                  FUNCTION(open_analyser), FUNCTION(push),
                                  FUNCTION(finish),        FUNCTION(open_puller),
                                  FUNCTION(pull),          {0}};

#define CONSTANT(name)                                                                             \
    { #name, KG_##name }
static const struct {
    const char *name;
    int value;
} CONSTANTS[] = {CONSTANT(INVALID),
                 CONSTANT(INCOMPLETE),
                 CONSTANT(GIVE_VECTORS),
                 CONSTANT(GIVE_CAMERA),
                 CONSTANT(GIVE_PREDICTION),
                 CONSTANT(GIVE_PREDICTED_COLOUR),
                 CONSTANT(GIVE_OBJECTS),
                 CONSTANT(GIVE_EVENTS),
                 CONSTANT(GIVE_FLOW),
                 CONSTANT(GIVE_BACKWARD_FLOW),
                 CONSTANT(GIVE_FLOW_CONFIDENCE),
                 CONSTANT(GIVE_OVERLAY),
                 CONSTANT(GIVE_IMAGE),
                 CONSTANT(GIVE_RGB),
                 CONSTANT(GIVE_JSON),
                 CONSTANT(GIVE_MASK),
                 {0}};

PyMODINIT_FUNC PyInit__kinegate(void);
PyMODINIT_FUNC PyInit__kinegate(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kinegate._kinegate",
                                     .m_size = -1, .m_methods = functions};
    failure = PyErr_NewException("kinegate._kinegate.Failure", NULL, NULL);
    PyObject *module = failure ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "Failure", failure) ||
                   PyModule_AddStringConstant(module, "VERSION", kg_version())))
        Py_CLEAR(module);
    for (int i = 0; module && CONSTANTS[i].name; i++)
        if (PyModule_AddIntConstant(module, CONSTANTS[i].name, CONSTANTS[i].value))
            Py_CLEAR(module);
    return module;
}
