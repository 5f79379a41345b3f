/* NOLINTNEXTLINE(misc-use-internal-linkage): called from elsewhere. */
int* private_errno(void) {
  static int number;
  return &number;
}
