"""What the chapters run: published results, cost models, diagrams and test problems."""
