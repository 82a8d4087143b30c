#include "driver/identify.h"

#include "base/property.h"
#include "driver/identity.h"
#include "driver/settings.h"
#include "driver/variables.h"

static const struct {
    const char *label;
    cl_uint property;
    bool of_platform;
    bool names_the_host; /* on a CPU device, the answer names the host's processor */
} queries[] = {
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

/* A GPU's name does not always tell its generation, so these numbers are stored as checked properties. Each
 * query is made only if the device lists its extension. */
static const struct {
    const char *label;
    const char *extension;
    cl_device_info queries[2];
} generations[] = {
    {"IP version", "cl_intel_device_attribute_query", {0x4250 /* CL_DEVICE_IP_VERSION_INTEL */}},
    {"compute capability",
     "cl_nv_device_attribute_query",
     {0x4000 /* its major number */, 0x4001 /* its minor */}},
};

static void add_generation(device_info *self, buffer *properties)
{
    buffer value = {0};
    for (size_t i = 0; i < LENGTH(generations); i++) {
        if (!span_contains(buffer_span(&self->identity), generations[i].extension))
            continue;
        buffer_truncate(&value, 0);
        cl_uint number = 0;
        for (size_t j = 0; j < LENGTH(generations[i].queries) && generations[i].queries[j]; j++)
            if (clGetDeviceInfo(self->id, generations[i].queries[j], sizeof number, &number, NULL) ==
                CL_SUCCESS)
                buffer_format(&value, "%s%u", j > 0 ? "." : "", number);
        property_add(properties, generations[i].label, buffer_span(&value));
    }
    properties->failed |= value.failed;
    buffer_free(&value);
}

static void set_stored_properties(device_info *self, cl_device_type type)
{
    buffer checked = {0};
    host_add_compilers(self->library, self->vendor->loaded_compilers, &checked);
    if (type & CL_DEVICE_TYPE_GPU)
        add_generation(self, &checked);
    identity_scrub(buffer_span(&self->identity), &self->stored);
    identity_add_checked(&self->stored, buffer_span(&checked));
    self->stored.failed |= checked.failed;
    buffer_free(&checked);
}

static int recognise(device_info *self, cl_device_type type)
{
    buffer maker = {0};
    buffer platform = {0};
    int error = platform_text(self->id, CL_PLATFORM_VENDOR, &maker);
    if (!error)
        error = platform_text(self->id, CL_PLATFORM_NAME, &platform);
    self->vendor = vendor_find(buffer_span(&maker), buffer_span(&platform), type);
    self->driver = self->vendor->driver;
    buffer_free(&maker);
    buffer_free(&platform);
    return error;
}

int device_identify(cl_device_id device, device_info *out)
{
    *out = (device_info){.id = device, .vendor = vendor_find(span_of(""), span_of(""), 0)};
    out->driver = out->vendor->driver;
    buffer value = {0};
    cl_device_type type = 0;
    int error = clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    if (!error)
        error = device_text(device, CL_DEVICE_NAME, &out->name);
    if (!error)
        error = recognise(out, type);
    if (!error)
        error = platform_text(device, CL_PLATFORM_VERSION, &value);
    bool fixed = out->vendor->has_fixed_target && out->vendor->has_fixed_target(buffer_span(&value));

    for (size_t i = 0; !error && i < LENGTH(queries); i++) {
        buffer_truncate(&value, 0);
        error = (queries[i].of_platform ? platform_text : device_text)(device, queries[i].property, &value);
        if (!fixed || !queries[i].names_the_host)
            property_add(&out->identity, queries[i].label, buffer_span(&value));
    }
    if (!error) {
        buffer_truncate(&value, 0);
        out->library = host_find_driver(device, &value);
        property_add(&out->identity, "driver build", buffer_span(&value));
        if ((type & CL_DEVICE_TYPE_CPU) && !fixed)
            host_add_cpu_features(&out->identity);
        variables_identify(out);
        settings_identify(out);
        out->digest = digest_of(buffer_span(&out->identity));
        host_add_former_identity(buffer_span(&out->identity), &out->former_identity);
        set_stored_properties(out, type);
    }
    bool failed = value.failed || out->identity.failed || out->stored.failed || out->added_options.failed;
    buffer_free(&value);
    return !error && failed ? CL_OUT_OF_HOST_MEMORY : error;
}

bool device_identity_holds(cl_device_id device, digest identity, reason *why)
{
    device_info now;
    bool same = !device_identify(device, &now) && digest_equal(now.digest, identity);
    bool sound = same && !now.doubt.text[0] && !now.missed_a_variable;
    if (!sound)
        reason_set(why, "%s",
                   now.doubt.text[0] ? now.doubt.text
                   : same            ? MISSED_VARIABLE_REASON
                                     : "the driver's variables or settings changed meanwhile");
    device_info_free(&now);
    return sound;
}
