"""Windows programs and stock Linux RDMA on one machine; docs/testing.md describes it."""
