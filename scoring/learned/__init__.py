"""Evaluates saved models. Their files hold plain numbers and no code, and NumPy is all that they need.

The fields of these classes are the keys of the files, so renaming one changes the stored format.
"""
