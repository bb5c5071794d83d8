/*
 * Spells the options in a hint as flags: "set date_format=dmy" becomes "set --date-format dmy".
 *
 * A word of a hint names an option if write_options has it, and it is in snake case, is followed
 * by `=`, or comes after "set", "use", "with" or "option". Text in double quotes is the user's, and
 * whatever follows ": " may be SQL, so both are left alone.
 */
#pragma once

char *hint_with_flags(const char *hint);
