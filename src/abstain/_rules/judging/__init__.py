"""How each family of rules is held against the truth, and priced."""
