/* The names of cells, such as AB12. Columns count from 0, and rows from 1. */
#pragma once

#include <glib.h>

typedef struct {
    char text[sizeof "XFD"];
} ColumnLetters;

ColumnLetters reference_letters(guint column);

/* Returns the rest of the text, or NULL unless it starts with the name of a cell. */
const char *reference_read(const char *text, guint *column, guint *row);
