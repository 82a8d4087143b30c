/* The list of all drivers, and the tables of those that need no functions of their own. */
#include "driver/driver.h"

const driver oclgrind_driver = {.source_alias = "input.cl", .frees_attributes = true};
const driver standard_driver = {0};

const driver *const drivers[] = {&pocl_cpu_driver, &pocl_driver,     &nvidia_driver,
                                 &oclgrind_driver, &standard_driver, NULL};

const char *drivers_why_compiles(span binary)
{
    const char *why = NULL;
    for (const driver *const *each = drivers; !why && *each; each++)
        why = (*each)->why_compiles ? (*each)->why_compiles(binary) : NULL;
    return why;
}

bool drivers_compile_at_load(span identity)
{
    return span_starts_with(identity, "platform\trusticl\n");
}
