/* Makes one reply of the replies of a request's children. Loop thread only. */
#pragma once

#include "src/service/request_private.h"

typedef struct RoutedReply RoutedReply;

/* The parent's result holds what became of the records that reached no database. */
RoutedReply *routed_reply_new(Request *parent);
void routed_reply_free(RoutedReply *reply);

/* Starts on a child's reply. The child must last until routed_reply_copy has returned true. */
void routed_reply_add(RoutedReply *reply, const char *database, Request *child);

/* Copies some more of it. True once there is no more. */
bool routed_reply_copy(RoutedReply *reply);

/* For a database that was not tried. */
void routed_reply_add_untried(RoutedReply *reply, const char *database, Fault *taken);

/* Completes the parent's result. `stop` is why the body was not read to its end, or NULL. */
void routed_reply_finish(RoutedReply *reply, const Fault *stop);
