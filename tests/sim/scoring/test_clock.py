import pandas as pd
import pytest

import jaxod
from sim.scoring.clock import in_steps

TWO_WEEKS = pd.DataFrame({"run": "", "time": pd.to_datetime(["2024-01-01", "2024-01-15"])})
NUMBERS = pd.DataFrame({"run": "", "time": [0.0, 0.3]})


@pytest.mark.parametrize(
    ("length", "steps"),
    [("1d", 14), ("1D", 14), ("2 weeks", 1), ("day", 14), ("1h30m", 224), (".5 Hours", 672)],
)
def test_spans(length, steps):
    assert in_steps(TWO_WEEKS, length, shift=True).tolist() == [0, steps]


def test_a_decimal_step_does_not_fall_short():
    assert in_steps(NUMBERS, 0.1, shift=True).tolist() == [0, 3]


@pytest.mark.parametrize("length", ["0", "-1", "0h", "nan", "inf", "1M", "1 month", "5ms", ""])
def test_what_is_no_length_is_refused(length):
    with pytest.raises(jaxod.InputError, match="not a positive length"):
        in_steps(TWO_WEEKS, length, shift=True)


def test_units_are_never_guessed():
    with pytest.raises(jaxod.InputError, match="needs a unit"):
        in_steps(TWO_WEEKS, "60", shift=True)
    with pytest.raises(jaxod.InputError, match="If they are seconds, give 3600"):
        in_steps(NUMBERS, "1h", shift=True)
