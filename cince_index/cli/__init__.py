"""Implements the `cince` command: it parses options, calls the library, and shows the result."""
