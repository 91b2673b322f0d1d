"""One command for every result in the manual."""
