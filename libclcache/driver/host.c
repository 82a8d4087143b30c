/* The parts of driver/host.h that concern the process and its CPU. */
#include "driver/host.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/property.h"
#include "driver/arm.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

uint64_t host_process_start(void)
{
    /* The start time is the 22nd field, which is the 20th after the command's name. It counts clock ticks
     * since the machine booted. */
    enum { FIELDS_AFTER_NAME = 20, MAX_SIZE = 1 << 16 };
    buffer status = {0};
    file_read("/proc/self/stat", MAX_SIZE, &status);
    const char *field = strrchr(buffer_text(&status), ')');
    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    long ticks = sysconf(_SC_CLK_TCK);
    uint64_t age = field && ticks > 0
                       ? clock_read(CLOCK_BOOTTIME) - strtoull(field, NULL, 10) * (SECOND / (uint64_t)ticks)
                       : 0;
    buffer_free(&status);
    return clock_wall() - age;
}

#define CPU_FEATURES "CPU features"

static void add_capability_words(buffer *out)
{
    buffer_format(out, "%lx %lx", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
}

void host_add_former_identity(span identity, buffer *former)
{
#ifdef __aarch64__
    const bool differs = span_contains(identity, "\n" CPU_FEATURES "\t");
#else
    const bool differs = false;
#endif
    for (span line; differs && span_split(&identity, '\n', &line);) {
        bool is_features = span_starts_with(line, CPU_FEATURES "\t");
        buffer_add_span(former, is_features ? span_of(CPU_FEATURES "\t") : line);
        if (is_features)
            add_capability_words(former);
        buffer_add_text(former, "\n");
    }
}

void host_add_cpu_features(buffer *properties)
{
    buffer features = {0};
#if defined(__x86_64__) || defined(__i386__)
    /* Features are listed by name, because raw CPUID words also change with microcode and hypervisor
     * settings. */
#define FEATURE(name)                               \
    {                                               \
        " " name, __builtin_cpu_supports(name) != 0 \
    }
    const struct {
        const char *name;
        bool present;
    } known[] = {
        FEATURE("sse3"),        FEATURE("ssse3"),      FEATURE("sse4.1"),       FEATURE("sse4.2"),
        FEATURE("sse4a"),       FEATURE("popcnt"),     FEATURE("aes"),          FEATURE("pclmul"),
        FEATURE("avx"),         FEATURE("avx2"),       FEATURE("fma"),          FEATURE("fma4"),
        FEATURE("xop"),         FEATURE("bmi"),        FEATURE("bmi2"),         FEATURE("gfni"),
        FEATURE("vpclmulqdq"),  FEATURE("avx512f"),    FEATURE("avx512vl"),     FEATURE("avx512bw"),
        FEATURE("avx512dq"),    FEATURE("avx512cd"),   FEATURE("avx512ifma"),   FEATURE("avx512vbmi"),
        FEATURE("avx512vbmi2"), FEATURE("avx512vnni"), FEATURE("avx512bitalg"), FEATURE("avx512vpopcntdq"),
        FEATURE("avx512bf16"),
    };
    for (size_t i = 0; i < LENGTH(known); i++)
        buffer_add_text(&features, known[i].present ? known[i].name : "");
#elif defined(__aarch64__)
    arm_add_features(getauxval(AT_HWCAP), getauxval(AT_HWCAP2), &features);
#else
    buffer_add_text(&features, " ");
    add_capability_words(&features);
#endif
    property_add(properties, CPU_FEATURES, span_from(buffer_span(&features), 1));
    properties->failed |= features.failed;
    buffer_free(&features);
}
