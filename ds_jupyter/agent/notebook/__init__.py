"""The agent's way into the notebooks that the user has open."""
