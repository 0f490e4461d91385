"""Calls to remote judges, with rate limits, a response cache and a budget."""
