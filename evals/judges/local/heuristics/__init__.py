"""Wording rules that the local judge applies around its models."""
