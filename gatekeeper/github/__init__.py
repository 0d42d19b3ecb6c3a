"""GitHub's side of the contract: webhooks in, check runs out."""
