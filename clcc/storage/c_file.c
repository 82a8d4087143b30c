#include "storage/c_file.h"

#define FIRST_LINE \
    "/* OpenCL kernels for libclcache, written by \"clcc embed\". Compiles as C and as C++. */\n"

/* A compiler reads one long string many times faster than a list of numbers. */
static const char head[] = FIRST_LINE
    "#include <stddef.h>\n"
    "\n"
    "#ifdef __cplusplus\n"
    "extern \"C\" {\n"
    "#endif\n"
    "\n"
    "__attribute__((visibility(\"default\"))) int clcache_embed(const void *bundle, size_t size);\n"
    "__attribute__((visibility(\"default\"))) void clcache_unembed(const void *bundle);\n"
    "\n"
    "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
    "static const char bundle[] =\n";

/* Priority 101 is the earliest that a program may use, so the program's own constructors can already build
 * kernels. */
static const char tail[] = ";\n"
                           "\n"
                           "__attribute__((constructor(101))) static void embed(void)\n"
                           "{\n"
                           "    clcache_embed(bundle, sizeof bundle - 1);\n"
                           "}\n"
                           "\n"
                           "__attribute__((destructor(101))) static void unembed(void)\n"
                           "{\n"
                           "    clcache_unembed(bundle);\n"
                           "}\n"
                           "\n"
                           "#ifdef __cplusplus\n"
                           "}\n"
                           "#endif\n";

static void add_line(buffer *out, span bytes)
{
    buffer_add_text(out, "\"");
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char c = (unsigned char)bytes.data[i];
        bool digit_follows = i + 1 < bytes.size && bytes.data[i + 1] >= '0' && bytes.data[i + 1] <= '9';
        if (c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?') /* ?? may start a trigraph. */
            buffer_add(out, &c, 1);
        else if (c < 8 && !digit_follows)
            buffer_add(out, (char[]){'\\', (char)('0' + c)}, 2);
        else
            buffer_add(
                out,
                (char[]){'\\', (char)('0' + (c >> 6)), (char)('0' + (c >> 3 & 7)), (char)('0' + (c & 7))}, 4);
    }
    buffer_add_text(out, "\"\n");
}

void c_file_add(buffer *out, span bundle, const char *symbol)
{
    enum { BYTES_A_LINE = 1000 };
    buffer_add_text(out, head);
    for (; bundle.size > BYTES_A_LINE; bundle = span_from(bundle, BYTES_A_LINE))
        add_line(out, (span){bundle.data, BYTES_A_LINE});
    add_line(out, bundle);
    buffer_add_text(out, tail);
    if (symbol)
        buffer_format(out,
                      "\n__attribute__((visibility(\"hidden\"))) extern const char %s;\nconst char %s = 0;\n",
                      symbol, symbol);
}

bool c_file_starts(span start)
{
    return span_starts_with(start, FIRST_LINE);
}
