"""Language models: providers, their replies parsed, recording, replay and budgets."""
