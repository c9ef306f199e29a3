"""Tasks: what is a tree fitted to predict?"""
