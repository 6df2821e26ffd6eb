"""The runcard: its schema, with every default, and its loader."""
