"""All that touches CNTK. Nothing here knows an article, and this file imports nothing."""
