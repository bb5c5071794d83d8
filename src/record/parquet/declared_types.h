/* Gives the types of a file's fields in the form of InputTraits.declared_types. */
#pragma once

#include "src/record/parquet/schema.h"

GHashTable *parquet_declared_types(const ParquetSchema *schema);
