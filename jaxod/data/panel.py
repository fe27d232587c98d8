"""From a table of opinions, long or wide, to an array for each run."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NoReturn

import numpy as np
import pandas as pd

from jaxod.data.options import Options, listed
from jaxod.data.problems import InputError, quote, some, warn
from jaxod.data.scales import Refusal, checked_scale, rescale, within_range
from jaxod.data.steps import Steps, in_natural_order, read_steps
from jaxod.data.tables import Table

MAX_OPINIONS = 200 * 10**6  # steps × agents, summed over runs; 8 bytes each


@dataclass(frozen=True, eq=False)
class Panel:
    """Every run's opinions. `members` and `visits` are its positions in `agents` and `steps`."""

    source: str
    runs: pd.Index
    run_columns: list[str]
    labels: pd.DataFrame
    agents: pd.Index
    steps: Steps
    members: list[np.ndarray]
    visits: list[np.ndarray]
    opinions: list[np.ndarray]
    ranges: np.ndarray  # for each run, the two values that were mapped to −1 and 1


def read_panel(table: Table, options: Options) -> Panel:
    """Read a row for each opinion; or a column for each step; or a column for each agent."""
    columns = _opinion_columns(table, options)
    (agent_column, *_), (step_column, *_) = options.columns("agent"), options.columns("step")
    run_columns = options.columns("run") if options.run or "run" in table else []
    wide, by_step = len(columns) > 1, step_column in table
    by_agent = agent_column in table or bool(options.agent) or not (wide and by_step)
    table.require(*run_columns, remedy="Name the columns that tell the runs apart with --run.")
    if by_agent:
        table.require(agent_column, remedy="Name the column of agents with --agent.")
    if options.step or (options.need_transitions and not wide):
        table.require(
            step_column, remedy="Name it with --step, or the rounds with --opinion A,B,C."
        )
    if wide and by_agent and by_step:
        raise InputError(
            f"{table.source} has a column {quote(step_column)}, so --opinion names one column. "
            "Several are for a table with a column for each step, or for each agent."
        )
    if not len(table):
        raise InputError(f"{table.source} has no rows. Save or export it again.")

    # Codes are [row, 1] or [1, column], and broadcast against the opinions' [row, column].
    run, runs = read_run_names(table, run_columns)
    headers = [str(table[column].name).strip() for column in columns]
    if by_agent:
        agent, agents = in_natural_order(*table.names(agent_column))
    else:
        agent, agents = in_natural_order(np.arange(len(columns)), pd.Index(headers))
    if by_step:
        step, steps = read_steps(table, step_column, listed(options.step_order))
    else:
        step, steps = np.arange(len(columns)), Steps.named(headers if wide else ["0"])
    agent = agent[:, None] if by_agent else agent[None]
    step = step[:, None] if by_step else step[None]

    def refuse(bad: np.ndarray, problem: str) -> NoReturn:
        at = bad[bad.any(axis=1).argmax()].argmax()
        table.refuse(bad[:, at], columns[at], problem)

    values = np.column_stack([table.numbers(column) for column in columns])
    values, ranges = _mapped(values, run, len(runs), options, refuse, table.source)
    agent_at, members = _within_runs(run, agent, len(runs), len(agents))
    step_at, visits = _within_runs(run, step, len(runs), len(steps.labels))
    widths = np.array([len(member) for member in members])
    ends = np.cumsum(widths * [len(visit) for visit in visits])
    if ends[-1] > MAX_OPINIONS:
        raise InputError(
            f"{table.source} has {len(steps.labels):,} steps and {len(agents):,} agents, which "
            f"make {ends[-1]:,} cells; the limit is {MAX_OPINIONS:,}. If each row has its own "
            "time, round the times to steps that the agents share."
        )
    starts = np.r_[0, ends]
    cell = starts[run, None] + step_at * widths[run, None] + agent_at
    filled = np.zeros(ends[-1], bool)
    filled[cell] = True
    if np.count_nonzero(filled) < cell.size:
        second = int(pd.Index(cell[:, 0]).duplicated().argmax())
        first = int((cell[:, 0] == cell[second, 0]).argmax())
        who = agents[np.broadcast_to(agent, cell.shape)[second, 0]]
        when = steps.labels[np.broadcast_to(step, cell.shape)[second, 0]]
        raise InputError(
            f"{table.source}, rows {table.cells.index[first]} and {table.cells.index[second]}: "
            f"agent {quote(who)} has two opinions at step {quote(when)}"
            f"{f' of run {quote(runs[run[second]])}' * bool(run_columns)}. "
            "Delete one, or name the columns that tell the runs apart with --run."
        )
    flat = np.full(ends[-1], np.nan)
    flat[cell] = values
    opinions = [
        flat[a:b].reshape(-1, n) for (a, b), n in zip(pairwise(starts), widths, strict=True)
    ]
    before, after = ([visit[part] for visit in visits] for part in (slice(-1), slice(1, None)))
    steps.check_gaps(np.concatenate(before), np.concatenate(after), table.source)
    others = [name for name in table.named if name not in (*columns, agent_column, step_column)]
    labels = _run_labels(table, others if run_columns else [], run, len(runs))
    return Panel(
        table.source, runs, run_columns, labels, agents, steps, members, visits, opinions, ranges
    )


def _opinion_columns(table: Table, options: Options) -> list[str]:
    columns: list[str] = []
    for name in options.columns("opinion"):
        like = pd.Index([other for other in table.named if fnmatchcase(other, name)], dtype=str)
        is_pattern = "*" in name and len(like)
        columns += list(in_natural_order(np.arange(0), like)[1]) if is_pattern else [name]
    table.require(*columns, remedy="Name it with --opinion, or each round's with --opinion A,B,C.")
    roles = [name for role in ("run", "agent", "step") for name in options.columns(role)]
    if len(twice := (named := pd.Index(columns + roles))[named.duplicated()].intersection(columns)):
        raise InputError(f"The column {some(twice)} is used twice. Check --opinion.")
    return columns


def read_run_names(table: Table, columns: list[str]) -> tuple[np.ndarray, pd.Index]:
    """Each row's run, and the runs' names. Several columns are joined with a slash."""
    if not columns:
        return np.zeros(len(table), np.int32), pd.Index(["0"])
    codes, names = table.names(columns[0])
    for column in columns[1:]:
        more, parts = table.names(column)
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(parts) + more)
        names = names[pairs // len(parts)] + "/" + parts[pairs % len(parts)]
        if names.has_duplicates:
            problem = f"gives two runs the name {some(names[names.duplicated()], 1)}. Rename one."
            table.refuse(names.duplicated()[codes], column, problem)
    return in_natural_order(codes, names)


def _within_runs(
    run: np.ndarray, code: np.ndarray, runs: int, size: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each code's position among those of its own run, and each run's codes, in order."""
    keys = run[:, None].astype(np.int64) * size + code
    found, distinct = pd.factorize(keys.ravel(), sort=True)
    starts = np.searchsorted(distinct, np.arange(runs) * size)
    within = (np.arange(len(distinct)) - starts[distinct // size]).astype(np.int32)
    return within[found].reshape(keys.shape), np.split(distinct % size, starts[1:])


def _mapped(
    values: np.ndarray, run: np.ndarray, runs: int, options: Options, refuse: Refusal, source: str
) -> tuple[np.ndarray, np.ndarray]:
    values[np.isin(values, options.missing)] = np.nan
    if options.log:
        if (values < 0).any():
            refuse(values < 0, "has no logarithm. Correct it, or leave out --log.")
        if zeros := np.count_nonzero(values == 0):
            warn(f"{source}: 0 has no logarithm, so {zeros:,} such opinions count as missing.")
            values[values == 0] = np.nan
    if np.isnan(values).all():
        raise InputError(f"{source} has no opinions: every one is missing. Check --opinion.")
    if options.scale_by_run:
        by_run = pd.DataFrame(values).groupby(run)
        ranges = np.column_stack([by_run.min().min(axis=1), by_run.max().max(axis=1)])
        mapped = rescale(values, ranges[run, :1], ranges[run, 1:], options.log)
        return mapped.clip(-1, 1), ranges
    if options.log and options.scale is None:
        scale = np.nanmin(values), np.nanmax(values)
    else:
        scale = checked_scale(options.scale, options.log)
    mapped = within_range(rescale(values, *scale, options.log), values, scale, refuse)
    return mapped, np.tile(scale, (runs, 1))


def _run_labels(table: Table, columns: list[str], run: np.ndarray, runs: int) -> pd.DataFrame:
    """The columns that hold one value throughout each run."""
    a_row = np.zeros(runs, int)
    a_row[run] = np.arange(len(run))
    labels = {}
    for column in columns:
        if column != "run" and table.columns.count(column) == 1:
            codes, values = pd.factorize(table.text(column))
            if (codes == codes[a_row][run]).all():
                labels[column] = values[codes[a_row]]
    return pd.DataFrame(labels, index=range(runs))
