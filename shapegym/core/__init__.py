"""What a task, an agent and a parameter are."""
