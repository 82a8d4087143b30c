/* Preprocessing tokens, from NUL-terminated text whose lines are already spliced. */
#ifndef RECIPE_LEXER_H
#define RECIPE_LEXER_H

#include "base/buffer.h"
#include "base/list.h"

typedef enum { TOKEN_END, TOKEN_NAME, TOKEN_STRING, TOKEN_HASH, TOKEN_PASTE, TOKEN_OTHER } token_kind;

typedef struct {
    token_kind kind;
    span text;
    bool spaced; /* white space or a comment comes before it */
} token;

typedef LIST(token) token_list;

static inline bool is_name_char(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
}

/* Past spaces and comments, but not past the end of the line. */
const char *skip_blanks(const char *at);

/* Past the literal that starts here, or to the end of the line when it is not closed. */
const char *skip_literal(const char *at);

/* The next token of the line. TOKEN_END leaves *at on the newline or the NUL. */
token next_token(const char **at);

#endif
