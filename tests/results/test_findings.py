import numpy as np
import pytest

from jaxod import Fit, Profile
from jaxod.results.findings import findings
from jaxod.results.held_out import Errors


def errors(*by_run):
    return Errors(0.0, tuple(map(str, by_run)), {"mean_integral": np.array(by_run, float)})


@pytest.mark.parametrize(
    ("with_bias", "doubt"),
    [
        ((0.5, 3.5), ", which on 2 test runs may be chance"),  # leads 3.5 and 0.5: error 1.5
        ((1.5, 2.5), ""),  # error 0.5
        ((2,), ", on a single test run"),
    ],
)
def test_a_lead_within_two_standard_errors_is_doubted(with_bias, doubt):
    plain = errors(*[4] * len(with_bias))
    tests = {"fj": plain, "fj+bias": errors(*with_bias)}
    fits = [Fit(model, Profile(), 1.0, 1, test=test) for model, test in tests.items()]
    term, verdict = findings(fits, {"constant": plain})
    assert term.endswith(f"by 50% (fj 4, fj+bias 2){doubt}.")
    assert verdict.endswith(f"is 2, against 4 for the constant forecast{doubt}.")
