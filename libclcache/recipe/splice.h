/* Prepares a file's text for the scanner. It replaces trigraphs and joins each line that ends in a backslash
 * to the next, as the compiler does first. It also leaves out the lines in which the scanner could find
 * nothing, which in a large header are nearly all. */
#ifndef RECIPE_SPLICE_H
#define RECIPE_SPLICE_H

#include "base/buffer.h"
#include "base/list.h"

/* From this offset of the spliced text on, each byte lies `shift` bytes further along in the original. */
typedef struct {
    size_t offset;
    size_t shift;
} seam;

typedef struct {
    buffer text;
    LIST(seam) seams;
    size_t seams_passed; /* by spliced_original_offset() */
    bool has_trigraph;
} spliced_text;

/* `original` has only line feeds for line ends, and a NUL follows it. Without memory, out->text has failed.
 */
void splice_text(span original, spliced_text *out);

/* The offset in the original of a place in the spliced text. Ask for places in rising order. */
size_t spliced_original_offset(spliced_text *self, const char *at);

void spliced_free(spliced_text *self);

#endif
