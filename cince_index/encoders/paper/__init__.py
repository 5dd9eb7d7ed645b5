"""The USE and LASER encoders of the published system, and their downloads."""
