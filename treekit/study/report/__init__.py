"""A study's report: one page to read, and its tables and figures as files to paste into a paper."""
