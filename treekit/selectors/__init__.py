"""Selectors: which feature does a node split on, if any?"""
