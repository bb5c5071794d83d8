/* The files that a command's operands stand for: a directory for the data files under it. */
#pragma once

#include "src/core/fault.h"

typedef struct InputList InputList;

/* Says what it leaves out of a directory. Other operands stay as they are, unchecked. */
InputList *input_list_new(const char *const *operands, Fault **fault);
void input_list_free(InputList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InputList, input_list_free)

/* NULL-terminated. */
const char *const *input_list_paths(const InputList *list);

/* Whether that path was found in a directory, and not named. */
bool input_list_was_found(const InputList *list, guint index);

bool input_list_has_directory(const InputList *list);

/* Whether a file at that path, which need not exist, would be under one of the directories. */
bool input_list_covers(const InputList *list, const char *path);
