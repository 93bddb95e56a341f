"""What a researcher does with a trained agent."""
