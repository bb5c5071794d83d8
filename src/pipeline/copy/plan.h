/* Works out what a copy is to do with each table, before anything is changed. */
#pragma once

#include "src/pipeline/copy/table_copy.h"

/* Fills in the copy's tables. */
bool copy_plan(DatabaseCopy *copy, Fault **fault);
