"""Compiled programs, kept on disk so that a later process neither traces nor compiles them."""
