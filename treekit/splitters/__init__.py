"""Splitters: which candidates does a feature have, and which is its best?"""
