/* What the value of `type_field` asks for. */
#pragma once

#include "src/write/options.h"

typedef struct TypeMap TypeMap;

/* From the `type_map` option; without one, the types' own names and Debezium's letters. */
TypeMap *type_map_new(const char *option, Fault **fault);
void type_map_free(TypeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TypeMap, type_map_free)

bool type_map_find(const TypeMap *map, Value value, StatementType *type);
