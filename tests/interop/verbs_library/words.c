/* Prints what the *_str functions and the rate conversions give, for bad values too. */
#include <rdma/rdma_cma.h>
#include <stdio.h>

int main(void) {
  for (int value = -2; value < 32; ++value) {
    printf("%d|%s|%s|%s|%s|%s|%d|%d\n", value, ibv_node_type_str(value), ibv_port_state_str(value),
           ibv_event_type_str(value), ibv_wc_status_str(value), rdma_event_str(value),
           ibv_rate_to_mult(value), ibv_rate_to_mbps(value));
  }
  for (int value = -2; value < 2000000; ++value) {
    const int by_multiple = mult_to_ibv_rate(value);
    const int by_megabits = mbps_to_ibv_rate(value);
    if (by_multiple != IBV_RATE_MAX || by_megabits != IBV_RATE_MAX)
      printf("%d|%d|%d\n", value, by_multiple, by_megabits);
  }
  return 0;
}
