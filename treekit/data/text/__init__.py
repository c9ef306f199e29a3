"""What a column of text holds: numbers, dates or categories. The rules are the same for files and data frames."""
