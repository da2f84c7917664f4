"""The Processing provider: every operation as a toolbox algorithm."""
