"""The maps paper's pursuit, discriminant and sparse codes."""
