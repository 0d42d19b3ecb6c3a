"""Reviews, ablations, sweeps and tuning: what they start from, and where they are kept."""
