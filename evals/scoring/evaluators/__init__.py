"""Evaluator kinds, their inputs, and the engine that computes a score without saving it."""
