int* private_errno(void) {
  static int number;
  return &number;
}
