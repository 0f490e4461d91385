"""Writes that pages, the API and tasks share."""
