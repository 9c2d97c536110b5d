"""The Celery worker and its jobs."""
