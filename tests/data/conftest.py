import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file whose lines are given with | between them, or bytes as they are."""

    def write(name, content):
        path = tmp_path / name
        lines = content if isinstance(content, bytes) else content.replace("|", "\n").encode()
        path.write_bytes(lines)
        return path

    return write


@pytest.fixture
def ties():
    """A run's edges by name: {(source, target): weight}, with the step too if the graph changes."""

    def ties(run):
        edges = run.edges
        columns = [run.agents[edges.source], run.agents[edges.target]]
        if edges.step is not None:
            columns.append([run.steps[at] for at in edges.step])
        return dict(zip(zip(*columns, strict=True), edges.weight.tolist(), strict=True))

    return ties


@pytest.fixture
def trio(write):
    """A table of opinions for the agents a, b and c, at steps 0 to 2."""
    rows = [f"{step},{agent},0.{step + 1}" for step in range(3) for agent in "abc"]
    return write("opinions.csv", "|".join(["step,agent,opinion", *rows]))
