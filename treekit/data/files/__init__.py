"""Files as tables. Each format's reader splits a file into a `Sheet` of texts; `interpret` decides what they mean."""
