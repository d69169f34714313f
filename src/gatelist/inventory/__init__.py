"""What the project's folders hold: skills and plugins. It knows nothing of agents."""
