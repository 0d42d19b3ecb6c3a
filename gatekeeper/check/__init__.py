"""Taking a plan through the gates that it owes, to a verdict and a report."""
