"""Criteria: how good is a candidate?"""
