"""Fuses the encoders' output into one vector, and saves and loads that fit."""
