#include "base/quantity.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char units[] = "KMGT";

/* This does not use strtod(), because the application's locale may expect a decimal comma. */
bool size_parse(const char *text, uint64_t *bytes)
{
    if (!isdigit((unsigned char)*text))
        return false;
    double value = 0;
    for (; isdigit((unsigned char)*text); text++)
        value = value * 10 + (*text - '0');
    double divisor = 1;
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++) {
            value = value * 10 + (*text - '0');
            divisor *= 10;
        }
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    if (unit) {
        value *= (double)(UINT64_C(1) << (10 * (unit - units + 1)));
        text += text[1] == 'i' ? 2 : 1;
    }
    value /= divisor;
    if ((*text && strcasecmp(text, "B") != 0) || !(value < 0x1p62))
        return false;
    *bytes = (uint64_t)value;
    return true;
}

quantity size_text(uint64_t bytes)
{
    quantity result;
    snprintf(result.text, sizeof result.text, "%u B", (unsigned)bytes);
    double value = (double)bytes;
    for (const char *unit = units; *unit && value >= 1024; unit++) {
        value /= 1024;
        snprintf(result.text, sizeof result.text, "%.1f %ciB", value, *unit);
    }
    return result;
}

quantity duration_text(uint64_t nanoseconds)
{
    quantity result;
    double milliseconds = (double)nanoseconds / 1e6;
    if (milliseconds < 1000)
        snprintf(result.text, sizeof result.text, "%.1f ms", milliseconds);
    else
        snprintf(result.text, sizeof result.text, "%.1f s", milliseconds / 1000);
    return result;
}
