"""Unit tests, macro tests, and the query that built-in data tests share."""
