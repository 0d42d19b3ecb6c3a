"""The Celery app: fetch a job's inputs, run it, return the record."""
