"""Plumbing that knows no framework and no article, for any system and any Python from 3.6."""
