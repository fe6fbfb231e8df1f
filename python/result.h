// A kg_result as plain Python values.
#pragma once

#include <Python.h>
#include <kinegate.h>

// A dict of the parts that the result has. Each array is its address, and "owner" keeps them alive.
PyObject *describe_result(const kg_result *result);
