#include "python/result.h"

#include <math.h>

static const char CAPSULE[] = "kinegate.result";

static void release(PyObject *capsule) {
    const kg_result *result = PyCapsule_GetPointer(capsule, CAPSULE);
    kg_result_release(&result);
}

static PyObject *owner_of(const kg_result *result) {
    PyObject *capsule = PyCapsule_New((void *)result, CAPSULE, release);
    if (capsule)
        kg_result_retain(result);
    return capsule;
}

static PyObject *none(void) {
    return Py_NewRef(Py_None);
}

static PyObject *address(const void *array) {
    return PyLong_FromVoidPtr((void *)array);
}

static PyObject *describe_vectors(const kg_vectors_result *vectors) {
    return vectors ? Py_BuildValue("Niid", address(vectors->cells), vectors->rows, vectors->columns,
                                   vectors->interval)
                   : none();
}

static PyObject *describe_flow(const kg_flow_result *flow) {
    return flow ? Py_BuildValue("NN", address(flow->vectors), address(flow->confidence)) : none();
}

static PyObject *describe_picture(const kg_picture_result *picture) {
    return picture ? Py_BuildValue("Nii", address(picture->rgb), picture->height, picture->width)
                   : none();
}

static PyObject *describe_camera(const kg_camera_result *camera) {
    if (!camera)
        return none();
    return Py_BuildValue("dddddddddddddN", camera->dx, camera->dy, camera->rotation, camera->zoom,
                         camera->path_dx, camera->path_dy, camera->path_rotation, camera->path_zoom,
                         camera->yaw, camera->pitch, camera->roll, camera->quality, camera->moving,
                         PyBool_FromLong(camera->lost));
}

static PyObject *describe_prediction(const kg_prediction_result *prediction) {
    if (!prediction)
        return none();
    return Py_BuildValue("NNNddd", address(prediction->rgb), address(prediction->cell_surprise),
                         address(prediction->acceleration), prediction->psnr,
                         prediction->psnr_repeat, prediction->surprise);
}

static PyObject *describe_object(const kg_result *result, int index) {
    const kg_object_result *object = result->objects[index];
    return Py_BuildValue("LNdddddddddd", (long long)object->id, PyBool_FromLong(object->seen),
                         object->x, object->y, object->width, object->height, object->u, object->v,
                         object->speed, object->direction, object->ground_x, object->ground_y);
}

static PyObject *describe_box(const kg_event *event) {
    return isnan(event->x) ? none()
                           : Py_BuildValue("dddd", event->x, event->y, event->width, event->height);
}

static PyObject *describe_event(const kg_result *result, int index) {
    const kg_event *event = result->events[index];
    return Py_BuildValue(
        "sLdzzNzdddddNddz", event->type, (long long)event->frame, event->time, event->zone,
        event->line, event->object ? PyLong_FromLongLong(event->object) : none(), event->direction,
        event->speed, event->duration, event->change, event->surprise, event->unusual,
        describe_box(event), event->ground_x, event->ground_y, event->json);
}

static PyObject *describe_point(const kg_result *result, int index) {
    const kg_point_result *point = result->points[index];
    return Py_BuildValue("s(ddNd)", point->name, point->x, point->y,
                         PyBool_FromLong(point->visible), point->confidence);
}

static PyObject *list_of(const kg_result *result, int count,
                         PyObject *(*describe)(const kg_result *, int)) {
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *item = describe(result, i);
        if (!item || PyList_SetItem(list, i, item))
            Py_CLEAR(list);
    }
    return list;
}

PyObject *describe_result(const kg_result *result) {
    return Py_BuildValue("{sN sL sd sN sN s(ii) sN sN sN sN sN sN sN sN sN sN s(Nn) sd sz}",
                         "owner",
                         owner_of(result),                                                  //
                         "number", (long long)result->frame,                                //
                         "time", result->time,                                              //
                         "cut", PyBool_FromLong(result->cut),                               //
                         "duplicate", PyBool_FromLong(result->duplicate),                   //
                         "size", result->height, result->width,                             //
                         "vectors", describe_vectors(result->vectors),                      //
                         "flow", describe_flow(result->flow),                               //
                         "backward_flow", describe_flow(result->backward_flow),             //
                         "camera", describe_camera(result->camera),                         //
                         "prediction", describe_prediction(result->prediction),             //
                         "overlay", describe_picture(result->overlay),                      //
                         "image", describe_picture(result->image),                          //
                         "objects", list_of(result, result->object_count, describe_object), //
                         "events", list_of(result, result->event_count, describe_event),    //
                         "points", list_of(result, result->point_count, describe_point),    //
                         "mask", address(result->mask), (Py_ssize_t)result->mask_stride,    //
                         "unusual", result->unusual,                                        //
                         "record", result->json);
}
