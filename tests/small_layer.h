/* The entry points of a loader layer that is one file. That file defines intercept(). */
#ifndef TESTS_SMALL_LAYER_H
#define TESTS_SMALL_LAYER_H

#include <CL/cl_layer.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static cl_icd_dispatch below;
static cl_icd_dispatch ours;

/* Puts the layer's functions into `ours`. */
static void intercept(void);

// NOLINTBEGIN(misc-definitions-in-headers): one file of each layer includes this
EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                           void *param_value, size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                        cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    size_t size = num_entries * sizeof(void *);
    memcpy(&below, target_dispatch, size < sizeof below ? size : sizeof below);
    intercept();
    *num_entries_ret = sizeof ours / sizeof(void *);
    *layer_dispatch_ret = &ours;
    return CL_SUCCESS;
}
// NOLINTEND(misc-definitions-in-headers)

#endif
