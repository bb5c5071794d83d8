/* What the options of a request with database_field must be like. Loop thread only. */
#pragma once

#include "src/service/admission.h"

/* In place of finding its tenant. Sets the pool, to settings that serve only for their defaults. */
bool route_options_admit(Admission *admission, Fault **fault);

/* As option_check_request. */
bool route_options_check(const Admission *admission, const WriteRequest *request, Fault **fault);

/* The body is read once, so a tenant's defaults must not ask for it to be read another way. */
bool route_options_check_pool(const Admission *admission, const WriteRequest *request,
                              const PoolConfig *pool, Fault **fault);
