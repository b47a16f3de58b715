"""The quest worker and the agent that it runs."""
