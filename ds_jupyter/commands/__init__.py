"""One command table behind `%ds X` and `jupyter ds X`."""
