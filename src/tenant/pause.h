/* An operator's pause lives only in this process, unlike one that a directory's row asks for. */
#pragma once

#include "src/tenant/tenant.h"

bool tenant_is_paused_by_request(const Tenant *tenant);
