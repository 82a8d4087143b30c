/* Growing arrays whose element type the compiler checks. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/buffer.h"

#include <stdlib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): some arguments make a declaration

/* A zeroed list is empty. An addition may move the items, and lowering `count` drops the last ones. Running
 * out of memory sets `failed` and makes later additions do nothing, so the caller needs to check only once,
 * after the last addition.
 *
 * Each use of LIST makes a distinct type, so a list that is passed or assigned needs a typedef. */
#define LIST(type)       \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
        bool failed;     \
    }

#define ITEM_TYPE(list) __typeof__(*(list).items)

/* A loop in which `item` points at each item in turn. */
#define EACH(item, list) \
    for (ITEM_TYPE(list) *item = (list).items; item && item < (list).items + (list).count; item++)

/* Each kind of addition returns the first new item, or NULL when memory ran out. */

/* Appends zeroed items. */
#define EXTEND(list, count) ((ITEM_TYPE(list) *)list_add(&(list), sizeof(ITEM_TYPE(list)), NULL, count))
#define PUSH(list) EXTEND(list, 1)

/* Appends copies of the items of an array, which must lie outside the list. */
#define APPEND_ARRAY(list, array, count) \
    ((ITEM_TYPE(list) *)list_add(&(list), sizeof(ITEM_TYPE(list)), (ITEM_TYPE(list) const *){array}, count))
#define APPEND_ALL(list, other) APPEND_ARRAY(list, (other).items, (other).count)

/* Appends one value, which may be a compound literal that contains commas. */
#define APPEND(list, ...)                       \
    __extension__({                             \
        ITEM_TYPE(list) appended = __VA_ARGS__; \
        APPEND_ARRAY(list, &appended, 1);       \
    })

// NOLINTEND(bugprone-macro-parentheses)

/* `compare` is as for qsort(). */
#define SORT(list, compare) list_sort(&(list), sizeof(ITEM_TYPE(list)), compare)

/* Leaves the list empty. Whatever the items own is for the caller to free first. */
#define LIST_FREE(list) (free((list).items), (void)((list) = (__typeof__(list)){0}))

/* Only the macros above call these. `list` points at a LIST of any type. */
void *list_add(void *list, size_t item_size, const void *items, size_t count);
void list_sort(void *list, size_t item_size, int (*compare)(const void *, const void *));

typedef LIST(size_t) size_list;
typedef LIST(span) span_list;
typedef LIST(const char *) string_list;

#endif
