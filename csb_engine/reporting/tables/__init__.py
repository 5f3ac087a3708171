"""Text tables, data frames and their markup."""
