"""Running a decision again on recorded results, in other random orders of the items."""
