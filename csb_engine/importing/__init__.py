"""Import arms and trials from tables, by an explicit specification."""
