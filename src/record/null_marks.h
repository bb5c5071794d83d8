/* Text that stands for NULL: the marks that the option null lists, and those in common use. */
#pragma once

#include "src/core/fault.h"

/* Fails with FAULT_BAD_REQUEST if the list could as well be one mark that holds a comma. */
bool null_marks_check(const char *list, Fault **fault);

bool null_marks_include(const char *list, Span text);

/* The one to print. */
Span null_marks_first(const char *list);

/* Whether common programs write this for a missing value, as R does NA. It may also be a value. */
bool is_common_null_mark(Span text);

/* Those of them that can mean nothing else among numbers or times, as a dash can mean zero. */
bool is_certain_null_mark(Span text);
