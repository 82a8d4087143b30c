#include "base/clock.h"

uint64_t clock_polling(void)
{
    static _Thread_local uint64_t last_reading;
    static _Thread_local uint64_t counted;
    uint64_t now = clock_now();
    counted += now - last_reading < SECOND ? now - last_reading : SECOND;
    last_reading = now;
    return counted;
}
