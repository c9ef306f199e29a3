"""Leaves: what does a node predict?"""
