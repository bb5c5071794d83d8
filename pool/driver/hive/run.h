/* Users' SQL. The protocol has no parameters, so their values are written into it. */
#pragma once

#include "pool/driver/hive/hive.h"

bool hive_run(Connection *connection, Call *call, Fault **fault);
