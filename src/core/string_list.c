#include "core/string_list.h"

#include <stdlib.h>
#include <string.h>

static const char *find(const sk_strings *list, const char *text)
{
    for (int i = 0; i < list->count; ++i) {
        if (!strcmp(list->items[i], text)) {
            return list->items[i];
        }
    }
    return NULL;
}

bool sk_strings_contain(const sk_strings *list, const char *text)
{
    return find(list, text);
}

const char *sk_strings_add(sk_strings *list, const char *text)
{
    const char *found = find(list, text);
    return found ? found : sk_strings_append(list, text);
}

const char *sk_strings_append(sk_strings *list, const char *text)
{
    const size_t bytes = strlen(text) + 1;
    char **items = realloc(list->items, (list->count + 1) * sizeof(char *));
    char *copy = items ? malloc(bytes) : NULL;
    list->items = items ? items : list->items;
    if (!copy) {
        list->failed = true;
        return "";
    }
    list->items[list->count++] = memcpy(copy, text, bytes);
    return copy;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void sk_strings_sort(sk_strings *list)
{
    if (list->count > 1) {
        qsort(list->items, list->count, sizeof(char *), compare);
    }
}

void sk_strings_free(sk_strings *list)
{
    for (int i = 0; i < list->count; ++i) {
        free(list->items[i]);
    }
    free(list->items);
    *list = (sk_strings){0};
}
