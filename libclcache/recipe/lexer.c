#include "recipe/lexer.h"

#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Clang takes Unicode spaces for spaces. Any other such byte outside a literal is part of a name, which no
 * directive starts with; callers that care about names look for these bytes themselves. */
static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\v' || (c & 0x80);
}

const char *skip_blanks(const char *at)
{
    for (;;) {
        while (is_blank(*at))
            at++;
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            return at;
        if (at[1] == '/')
            return strchrnul(at, '\n');
        const char *end = strstr(at + 2, "*/");
        at = end ? end + 2 : at + strlen(at);
    }
}

const char *skip_literal(const char *at)
{
    char quote = *at++;
    for (; *at && *at != '\n' && *at != quote; at++)
        if (at[0] == '\\' && at[1] && at[1] != '\n')
            at++;
    return *at == quote ? at + 1 : at;
}

static const char *skip_number(const char *at)
{
    while (is_name_char(*at) || *at == '.' || ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
        at++;
    return at;
}

token next_token(const char **at)
{
    const char *start = skip_blanks(*at);
    const char *end = start + 1;
    token_kind kind = TOKEN_OTHER;
    if (!*start || *start == '\n') {
        kind = TOKEN_END;
        end = start;
    } else if (is_digit(*start) || (*start == '.' && is_digit(start[1]))) {
        end = skip_number(end);
    } else if (is_name_char(*start)) {
        kind = TOKEN_NAME;
        while (is_name_char(*end))
            end++;
    } else if (*start == '"' || *start == '\'') {
        kind = *start == '"' ? TOKEN_STRING : TOKEN_OTHER;
        end = skip_literal(start);
    } else if (*start == '#' || strncmp(start, "%:", 2) == 0) {
        size_t size = *start == '#' ? 1 : 2;
        kind = strncmp(start, start + size, size) == 0 ? TOKEN_PASTE : TOKEN_HASH;
        end = start + (kind == TOKEN_PASTE ? 2 * size : size);
    }
    token result = {kind, {start, (size_t)(end - start)}, start != *at};
    *at = end;
    return result;
}
