"""The league: a benchmark of policies on families of random instances."""
