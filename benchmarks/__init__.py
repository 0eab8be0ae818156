"""Speed, memory and quality, measured as ratios within one run."""
