/* Both ends play each part together, and every transfer goes in both directions. */
#pragma once

#include "end.h"

/* messages.c */
void send_expected_messages(struct end* end);
void send_unexpected_messages(struct end* end);
void send_untagged_vectors(struct end* end);
void send_many_messages(struct end* end);
void cross_connects(struct end* end);

/* memory.c */
void read_and_write(struct end* end);
void write_with_data(struct end* end);
void write_with_delivery(struct end* end);
void apply_atomics(struct end* end);
