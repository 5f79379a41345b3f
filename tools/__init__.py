"""What ./dev runs to check the tree."""
