/* Dialect.normalize_key for MariaDB and MySQL, through whichever driver. */
#pragma once

#include "pool/driver/dialect.h"

bool mysql_normalize_key(const Type *type, Cell *cell, Arena *arena, Fault **fault);
