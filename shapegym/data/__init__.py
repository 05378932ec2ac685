"""The trial table and stored results: read, check, write."""
