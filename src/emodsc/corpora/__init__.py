"""The corpora: one module for each name grammar, and the search for their files."""
