"""Scorers: how far a text agrees with a statement, from −1 to 1.

Importing this loads no model and no numerical library.
"""

from sim.scorers.names import DEFAULT, KINDS, check, judge_of, load

__all__ = ["DEFAULT", "KINDS", "check", "judge_of", "load"]
