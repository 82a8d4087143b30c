/* `clcc devices`: lists the devices that are present. */
#include "cli/properties.h"
#include "plan/device_list.h"

#include <stdio.h>

static int run(const command *self, int argc, char **argv)
{
    const char *which = NULL;
    bool json = false;
    bool verbose = false;
    const option options[] = {
        DEVICE_OPTION(&which),
        {"verbose", 'v', NULL, "also show the properties of each device that go into a key",
         .flag = &verbose},
        {"json", 0, NULL, "print JSON", .flag = &json},
    };
    command_parse(self, argc, argv, options, LENGTH(options));
    device_list devices = {0};
    int status = device_list_load(which, &devices);
    json_t *rows = json_array();
    EACH (each, devices) {
        const char *type = device_type_name(each->type);
        span identity = buffer_span(&each->device_info.identity);
        if (json)
            json_array_append_new(rows, json_pack("{s:I, s:s, s:o, s:o, s:o}", "index",
                                                  (json_int_t)each->index, "type", type, "name",
                                                  json_text(buffer_span(&each->device_info.name)), "platform",
                                                  json_text(buffer_span(&each->platform)), "identity",
                                                  properties_json(identity)));
        else
            printf("%zu  %s  %s  (%s)\n", each->index, type, buffer_text(&each->device_info.name),
                   buffer_text(&each->platform));
        if (verbose && !json)
            properties_print(identity);
    }
    if (json && status == EXIT_DONE)
        json_print(json_pack("{s:O}", "devices", rows));
    json_decref(rows);
    device_list_free(&devices);
    return status;
}

const command devices_command = {"devices", "", "List the devices of every platform", 0, 0, run};
