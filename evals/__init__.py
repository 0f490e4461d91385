"""Scoring of traces and the use of scores: four libraries without Django, and six apps."""
