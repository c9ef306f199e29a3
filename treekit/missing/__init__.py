"""Missing policies: what becomes of a row that lacks the feature?"""
