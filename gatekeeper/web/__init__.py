"""The HTTP face of the service: the webhook and the worker API."""
