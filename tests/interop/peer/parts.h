/* The parts that a peer can play. A test gives one to each end. */
#pragma once

#include "peer.h"

/* connecting.c: both ends play the same part */
void exchange_connection_data(const struct peer* peer);
void reject_with_data(const struct peer* peer);
void connect_many_times(const struct peer* peer);
void let_the_server_speak_first(const struct peer* peer);

/* messaging.c */
void send_too_much(const struct peer* peer);
void suffer_overrun(const struct peer* peer);
void send_and_close(const struct peer* peer);
void send_and_linger(const struct peer* peer);
void suffer_hang_up(const struct peer* peer);
void send_early(const struct peer* peer);
void receive_late(const struct peer* peer);
void send_with_a_level(const struct peer* peer);
void answer_each_message(const struct peer* peer);
void exchange_256_mib(const struct peer* peer);

/* soak.c: for as long, and as many connections, as the client's SOAK_SECONDS and SOAK_CONNECTIONS
 */
void soak(const struct peer* peer);

/* rma.c */
void read_and_write(const struct peer* peer);
void read_and_write_a_little(const struct peer* peer);
void exchange_immediates(const struct peer* peer);
void write_with_a_wrong_key(const struct peer* peer);
void suffer_a_wrong_key(const struct peer* peer);
