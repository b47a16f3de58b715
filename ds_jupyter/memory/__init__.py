"""What the agent can recall: its own history, and cards that outlast a quest."""
