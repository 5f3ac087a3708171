"""Export commands and their dialogs."""
