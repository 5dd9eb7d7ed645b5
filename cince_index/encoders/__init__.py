"""Turns texts into arrays. Start reading at `encoder_set.py`."""
