"""The encoders that `cince train` writes, and their folders."""
