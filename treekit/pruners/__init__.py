"""Pruners: a tree from a tree."""
