"""Running a decision’s trials in parallel, through a function or a program."""
