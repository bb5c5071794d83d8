/* What is the same for MariaDB and MySQL through whichever driver. */
#pragma once

#include "pool/driver/dialect.h"

/* For Dialect.normalize_key. */
bool mysql_normalize_key(const Type *type, Cell *cell, Arena *arena, Fault **fault);

/* From a type such as enum('a','it''s'). */
GStrv mysql_parse_labels(const char *column_type);
