#include "driver/target.h"

#include "base/fact.h"
#include "driver/host.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *label;
    cl_uint property;
    bool of_platform;
    bool names_the_host; /* on a CPU */
} properties[] = {
    {"platform", CL_PLATFORM_NAME, true, false},
    {"platform vendor", CL_PLATFORM_VENDOR, true, false},
    {"platform version", CL_PLATFORM_VERSION, true, false},
    {"device", CL_DEVICE_NAME, false, true},
    {"device vendor", CL_DEVICE_VENDOR, false, true},
    {"device version", CL_DEVICE_VERSION, false, false},
    {"OpenCL C version", CL_DEVICE_OPENCL_C_VERSION, false, false},
    {"driver version", CL_DRIVER_VERSION, false, false},
    {"extensions", CL_DEVICE_EXTENSIONS, false, false},
};

static int add_property(cl_platform_id platform, cl_device_id device, cl_uint property, buffer *out)
{
    size_t start = out->size;
    size_t size = 0;
    int error = platform ? clGetPlatformInfo(platform, property, 0, NULL, &size)
                         : clGetDeviceInfo(device, property, 0, NULL, &size);
    if (error || size == 0)
        return error;
    char *room = buffer_extend(out, size);
    if (!room)
        return CL_OUT_OF_HOST_MEMORY;
    error = platform ? clGetPlatformInfo(platform, property, size, room, NULL)
                     : clGetDeviceInfo(device, property, size, room, NULL);
    buffer_truncate(out, start + (error ? 0 : strlen(room)));
    return error;
}

int device_text(cl_device_id device, cl_device_info property, buffer *out)
{
    return add_property(NULL, device, property, out);
}

int platform_text(cl_device_id device, cl_platform_info property, buffer *out)
{
    cl_platform_id platform = NULL;
    int error = clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    return error ? error : add_property(platform, device, property, out);
}

bool device_takes_spirv(cl_device_id device)
{
    buffer versions = {0};
    device_text(device, CL_DEVICE_IL_VERSION, &versions);
    bool taken = span_contains(buffer_span(&versions), "SPIR-V");
    buffer_free(&versions);
    return taken;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

bool variable_concerns_devices(const char *variable)
{
    static const char *const of_loaders[] = {"OCL_ICD_", "OPENCL_VENDOR_PATH=", NULL};
    bool concerns = starts_with_any(variable, of_loaders);
    for (const vendor *const *each = vendors; *each; each++) {
        concerns |= starts_with_any(variable, (*each)->variables);
        for (const driver_setting *own = (*each)->driver->worker_settings; own && own->name; own++)
            if (span_starts_with(span_of(variable), own->name) && variable[strlen(own->name)] == '=')
                return false;
    }
    return concerns;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Several vendors take more build options from a variable. */
static bool may_name_a_header(span value)
{
    return span_starts_with(value, "-I") || span_starts_with(value, "-i") || span_contains(value, " -I") ||
           span_contains(value, " -i") || span_contains(value, "-include");
}

static void add_variables(target *self)
{
    buffer found = {0};
    for (char **variable = environ; variable && *variable; variable++)
        if (starts_with_any(*variable, self->vendor->variables) &&
            !starts_with_any(*variable, self->vendor->harmless))
            buffer_add(&found, variable, sizeof *variable);
    if (found.size > 0)
        qsort(found.data, COUNT(char *, found), sizeof(char *), by_text);

    buffer label = {0};
    EACH (char *, variable, found) {
        span value = span_of(*variable);
        span name = {0};
        span_split(&value, '=', &name);
        buffer_truncate(&label, 0);
        buffer_format(&label, "variable %.*s", SPAN_ARGS(name));
        fact_add(&self->identity, buffer_text(&label), value);
        if (may_name_a_header(value))
            reason_set(&self->doubt, "%.*s makes the driver search for headers", SPAN_ARGS(name));
    }
    if (self->vendor->wildcard && getenv(self->vendor->wildcard))
        reason_set(&self->doubt, "%s lets any variable change the driver's code", self->vendor->wildcard);
    self->identity.failed |= found.failed || label.failed;
    buffer_free(&label);
    buffer_free(&found);
}

static const vendor *vendor_for(span platform, cl_device_type type)
{
    const vendor *const *each = vendors;
    while (each[1] &&
           (!span_contains(platform, (*each)->platform) || ((*each)->type && !((*each)->type & type))))
        each++;
    return *each;
}

int target_identify(cl_device_id device, target *out)
{
    *out = (target){.id = device};
    buffer value = {0};
    cl_device_type type = 0;
    int error = clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    if (!error)
        error = device_text(device, CL_DEVICE_NAME, &out->name);
    if (!error)
        error = platform_text(device, CL_PLATFORM_NAME, &value);
    out->vendor = vendor_for(buffer_span(&value), type);
    out->driver = out->vendor->driver;
    buffer_truncate(&value, 0);
    if (!error)
        error = platform_text(device, CL_PLATFORM_VERSION, &value);
    bool fixed = out->vendor->has_fixed_target && out->vendor->has_fixed_target(buffer_span(&value));

    for (size_t i = 0; !error && i < LENGTH(properties); i++) {
        buffer_truncate(&value, 0);
        error =
            (properties[i].of_platform ? platform_text : device_text)(device, properties[i].property, &value);
        if (!fixed || !properties[i].names_the_host)
            fact_add(&out->identity, properties[i].label, buffer_span(&value));
    }
    if (!error) {
        host_add_driver_build(device, &out->identity);
        if ((type & CL_DEVICE_TYPE_CPU) && !fixed)
            host_add_cpu_features(&out->identity);
        add_variables(out);
        out->digest = digest_of(buffer_span(&out->identity));
    }
    buffer_free(&value);
    return !error && out->identity.failed ? CL_OUT_OF_HOST_MEMORY : error;
}

void target_free(target *self)
{
    buffer_free(&self->name);
    buffer_free(&self->identity);
}

void target_shapes(const target *self, span shapes, buffer *set)
{
    cl_uint units = 0;
    clGetDeviceInfo(self->id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    for (shape each; self->driver->list_shapes && shapes_next(&shapes, &each);) {
        each.units = each.automatic ? units : 0;
        shapes_add(set, each);
    }
}
