"""Computing the fixtures in CNTK."""
