"""Runs an agent on a standard's cases. The server scores the trials and decides the verdict."""
