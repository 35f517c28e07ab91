"""The rules of `plait check`, by what they look at: queries, hooks, YAML and repeated SQL."""
