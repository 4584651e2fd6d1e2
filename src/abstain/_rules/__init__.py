"""Rules: small immutable values that decide, save themselves and write themselves as SQL."""
