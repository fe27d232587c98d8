import click
import pytest
from click.testing import CliRunner

import jaxod.cli
import sim.cli


@pytest.mark.parametrize("main", [jaxod.cli.main, sim.cli.main], ids=["jaxod", "jaxod-sim"])
def test_no_option_keeps_the_last_of_two_values(main):
    for name, command in main.commands.items():
        for option in command.params:
            if not isinstance(option, click.Option) or option.multiple:
                continue
            flag = option.opts[0]
            words = [flag, *["1"] * option.nargs, flag, *["2"] * option.nargs]
            if option.is_flag:
                words = [flag, *option.secondary_opts]
            if len(words) > 1:
                result = CliRunner().invoke(main, [name, *words])
                assert result.exit_code == 2 and flag in result.stderr
                assert "Keep one." in result.stderr or "not both." in result.stderr


def test_repeats_that_lose_nothing_are_allowed(tmp_path):
    words = "--seed 1 --seed 1 --dry-run --dry-run --init uniform --init hollow --statement --seed"
    result = CliRunner().invoke(sim.cli.main, ["run", *words.split(), "--out", str(tmp_path)])
    assert result.exit_code == 0 and "calls to make" in result.stdout
