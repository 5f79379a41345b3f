/* What plugin.c needs of each API. Any failure ends the program. */
#pragma once

#include <stdbool.h>

/* Each opens what the one before it does, and more. */
void open_domain(void);
void open_listener(const char* port);
void open_connection_to_itself(const char* port);

/* Disconnects, and closes whatever is open. */
void close_all(void);

/* Each is true if the call fails with the error that the manual gives for DllMain or for exit. */
bool listening_is_refused(const char* port);
bool connecting_is_refused(const char* port);
bool waiting_is_refused(void);
