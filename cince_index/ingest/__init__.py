"""Turns users' files into records, and keeps an index in step with them. It prints nothing."""
