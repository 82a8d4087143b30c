/* The entry points through which the ICD loader starts and ends the layer. */
#include "cache/journal.h"
#include "driver/library.h"
#include "layer/layer.h"

#include <CL/cl_layer.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define NUM_CALLS (sizeof(cl_icd_dispatch) / sizeof(void *))

/* The Khronos loader's newer entry points, which older headers lack. */
EXPORTED cl_int CL_API_CALL clInitLayerWithProperties(cl_uint num_entries,
                                                      const cl_icd_dispatch *target_dispatch,
                                                      cl_uint *num_entries_ret,
                                                      const cl_icd_dispatch **layer_dispatch_ret,
                                                      const cl_properties *properties);
EXPORTED cl_int CL_API_CALL clDeinitLayer(void);

static cl_icd_dispatch ours;
static bool is_installed;

EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                           void *param_value, size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "clcache " CLCACHE_VERSION;
    if (param_name != CL_LAYER_API_VERSION && param_name != CL_LAYER_NAME)
        return CL_INVALID_VALUE;
    span answer = param_name == CL_LAYER_NAME ? (span){name, sizeof name}
                                              : (span){(const char *)&version, sizeof version};
    return reply(answer, param_value_size, param_value, param_value_size_ret);
}

static cl_int install(cl_uint num_entries, const cl_icd_dispatch *next, cl_uint *num_ours,
                      const cl_icd_dispatch **calls)
{
    if (!next || !num_ours || !calls || num_entries < DRIVER_NUM_CALLS)
        return CL_INVALID_VALUE;
    cl_icd_dispatch given = {0};
    memcpy(&given, next, DRIVER_NUM_CALLS * sizeof(void *));
    /* A process may have two loaders, but there is only one table `below`. The second loader runs without the
     * layer. */
    if (is_installed && memcmp(&given, &below, sizeof below) != 0)
        return CL_INVALID_OPERATION;
    if (!is_installed) {
        below = given;
        intercept_contexts(&ours);
        intercept_handles(&ours);
        intercept_builds(&ours);
        intercept_links(&ours);
        intercept_binaries(&ours);
        intercept_queries(&ours);
        intercept_extensions(&ours);
        if (journal_is_open())
            intercept_launches(&ours);
        journal_note(EVENT_LOADED, span_of(""));
    }
    is_installed = true;
    *num_ours = NUM_CALLS;
    *calls = &ours;
    return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                        cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    return install(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

cl_int CL_API_CALL clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                             cl_uint *num_entries_ret,
                                             const cl_icd_dispatch **layer_dispatch_ret,
                                             const cl_properties *properties)
{
    return properties && properties[0]
               ? CL_INVALID_PROPERTY
               : install(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

/* The loader calls this while the process exits. A driver may be partly shut down by then, so nothing is
 * released. */
cl_int CL_API_CALL clDeinitLayer(void)
{
    is_installed = false;
    return CL_SUCCESS;
}
