/* Shows an operator the clients that have a connection or wait for one. */
#pragma once

#include "src/service/activity.h"

extern const WireHooks wire_activity_hooks;
