"""Functions of arrays, with their compiled kernels. Nothing here knows scikit-learn."""
