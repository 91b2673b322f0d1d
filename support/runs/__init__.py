"""A training run: its folder, checkpoints and history, and the one loop that drives them."""
