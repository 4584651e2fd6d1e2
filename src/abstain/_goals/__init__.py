"""What the user wants from a rule: `Costs`, `Budget` or `Target`."""
