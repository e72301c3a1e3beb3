"""Finding where events start and stop, describing them, and choosing among them."""
