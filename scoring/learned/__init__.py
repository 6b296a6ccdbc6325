"""Learned models as plain numbers: their files hold no code, and NumPy alone evaluates them."""
