"""Parse each file format with its library, into batches of Arrow columns."""
