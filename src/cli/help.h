/* Prints --help from the option tables by which the command line is parsed. */
#pragma once

#include <stdio.h>

#include "src/cli/command.h"

/* `commands` is NULL-terminated. */
void help_print_overview(FILE *stream, const Command *const *commands);
void help_print_usage(FILE *stream, const Command *command);
void help_print_command(const Command *command);

/* Everything that the configuration file may set. */
void help_print_settings(void);
