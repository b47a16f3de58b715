"""Model calls in contexts of their own: the director, a report's reviewer, and the closing summary."""
