#include "driver/arm.h"

/* The names of each word's bits, from the lowest bit up, as /proc/cpuinfo has them. A "-" marks a feature
 * that a compiler does not use for OpenCL C: timers, cache maintenance, random numbers, and hardening such as
 * pointer authentication, branch targets and memory tags. They are left out of the key because one chip shows
 * different ones under different Linux versions and hypervisors. */
static const char *const bit_names[] = {
    "fp asimd -evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp -cpuid asimdrdm jscvt fcma lrcpc "
    "-dcpop "
    "sha3 sm3 sm4 asimddp sha512 sve asimdfhm -dit uscat ilrcpc flagm -ssbs -sb -paca -pacg -gcs",
    "-dcpodp sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm svef32mm svef64mm svebf16 "
    "i8mm "
    "bf16 -dgh -rng -bti -mte -ecv -afp -rpres -mte3 sme smei16i64 smef64f64 smei8i32 smef16f32 smeb16f32 "
    "smef32f32 smefa64 -wfxt ebf16 sveebf16"};

void arm_add_features(uint64_t hwcap, uint64_t hwcap2, buffer *names)
{
    const uint64_t words[] = {hwcap, hwcap2};
    for (size_t i = 0; i < LENGTH(words); i++) {
        span rest = span_of(bit_names[i]);
        for (unsigned bit = 0; bit < 64; bit++) {
            span name;
            bool is_named = span_split(&rest, ' ', &name);
            if (!(words[i] >> bit & 1))
                continue;
            /* A feature that is newer than the list may be used by the compiler, so it counts. */
            if (!is_named)
                buffer_format(names, " hwcap%zu.%u", i + 1, bit);
            else if (name.data[0] != '-')
                buffer_format(names, " %.*s", SPAN_ARGS(name));
        }
    }
}
