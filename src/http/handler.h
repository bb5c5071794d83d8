/* Makes a request of each HTTP exchange, and a response of its reply. */
#pragma once

#include "src/http/exchange.h"

/* Its context is the Service. */
extern const ExchangeHandler service_handler;
