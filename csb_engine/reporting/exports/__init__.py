"""CSV files, figure files and HTML reports."""
