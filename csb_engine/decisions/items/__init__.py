"""Items: the questions or tasks on which arms are tried, and the bounds that use them."""
