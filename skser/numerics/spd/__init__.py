"""The SPD paper's equations."""
