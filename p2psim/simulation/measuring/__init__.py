"""What protocols measure: recorded values, logged rows, observers and summaries."""
