"""Plots that other processes help to draw."""

import os
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from click.testing import CliRunner

from jaxod.cli import main
from jaxod.report.figures.drawing import drawn_with, shared


class Stalled:
    """A pool that finishes the first drawing, fails at the second, and never begins the others."""

    def __init__(self):
        self.futures = []

    def submit(self, drawing):
        self.futures.append(future := Future())
        if len(self.futures) == 1:
            future.set_result(f"their {drawing()}")
        if len(self.futures) == 2:
            future.set_exception(OSError())
        return future


def test_each_plot_comes_back_in_its_place_whoever_drew_it():
    with drawn_with(Stalled()):
        drawings = [shared(partial(str, number)) for number in range(5)]
    assert [draw() for draw in drawings] == ["their 0", "1", "2", "3", "4"]


def test_a_pool_that_has_died_costs_no_plot():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, drawn_with(pool):
        assert pool.submit(os._exit, 1).exception()
        assert shared(partial(str, 7))() == "7"


def test_a_report_is_the_same_with_help(trio, tmp_path, monkeypatch):
    def page(name, **more):
        words = ["report", str(trio), "--model", "bias", "--out", str(tmp_path / name)]
        assert CliRunner().invoke(main, words, catch_exceptions=False, **more).exit_code == 0
        return (tmp_path / name).read_text("utf-8")

    alone, outcomes = page("alone.html"), []
    monkeypatch.setattr(os, "environ", {**os.environ})
    monkeypatch.setattr("jaxod.mapping.cores", lambda: 2)
    submit = ProcessPoolExecutor.submit

    def waited_for(*given):
        outcomes.append((future := submit(*given)).exception())
        return future

    monkeypatch.setattr(ProcessPoolExecutor, "submit", waited_for)
    assert page("helped.html", obj={"own_process": True}) == alone
    assert outcomes == [None] * (1 + alone.count("<img"))
