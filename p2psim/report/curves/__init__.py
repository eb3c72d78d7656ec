"""Distributions and curves over time, of a run or over the repeats of a sweep."""
