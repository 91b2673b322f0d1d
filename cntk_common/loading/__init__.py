"""The tricks that make CNTK's wheel load."""
