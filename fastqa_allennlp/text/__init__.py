"""Tokens with offsets, word-in-question matching and the word table. Needs only numpy."""
