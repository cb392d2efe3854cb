"""Tasks for language models: rows of data, their score, and Inspect."""
