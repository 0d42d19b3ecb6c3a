"""The HTTP face of the service: the webhook, the worker API and the pages."""
