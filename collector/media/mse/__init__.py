"""Reads the byte stream formats of Media Source Extensions, and finds what the browser keeps of them."""
