"""Turns a query into hits, and explains them. Also finds paraphrases and duplicates."""
