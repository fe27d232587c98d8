"""The files of graph tools: GraphML, GML, GEXF, node-link JSON and Pajek."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxod.files.formats.access import opening, reading_text

if TYPE_CHECKING:
    import networkx as nx

FORMS = {".graphml": "GraphML", ".gml": "GML", ".gexf": "GEXF", ".net": "Pajek", ".paj": "Pajek"}


def read_network(path: Path, data: Any, encoding: str) -> nx.Graph:
    """The graph in a file, or in its JSON `data`. Merely numbered nodes get their names."""
    import networkx as nx

    form, text = FORMS.get(path.suffix.lower(), "node-link JSON"), ""
    if form in ("GML", "Pajek"):
        with reading_text(path, encoding) as codec:
            text = path.read_text(codec)
    with opening(path, f"a graph in {form}"):
        if data is not None:
            links = "links" if "links" in data else "edges"
            graph = nx.node_link_graph(data | {"multigraph": True}, True, edges=links)
            anonymous = not any("id" in node for node in data["nodes"])
        elif form in ("GML", "Pajek"):
            graph = nx.parse_gml(_strict(text), label=None) if form == "GML" else _pajek(text)
            anonymous = True
        else:
            graph = nx.read_gexf(path) if form == "GEXF" else nx.read_graphml(path)
            anonymous = all(re.fullmatch(r"n\d+", node) for node in graph)  # igraph and yEd
    for attribute in ("name", "label") * anonymous:
        names = nx.get_node_attributes(graph, attribute)
        if len(set(map(str, names.values()))) == len(graph):
            return nx.relabel_nodes(graph, {node: str(name) for node, name in names.items()})
    return graph


def _strict(gml: str) -> str:
    """GML as networkx needs it, which reads 5e-05 as 5, and refuses undeclared parallel edges."""
    gml = re.sub(
        r'"[^"]*"|(?<![\w.])(\d+)([eE][+-]?\d)', lambda m: f"{m[1]}.0{m[2]}" if m[1] else m[0], gml
    )
    return re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", gml, count=1)


def _pajek(text: str) -> nx.Graph:
    """networkx's own reader takes *Edges after *Arcs for arcs, and drops lists of neighbours."""
    import networkx as nx

    graph, section, row = nx.MultiDiGraph(), "", 0
    for line in text.splitlines():
        words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        if not words or words[0].startswith("%"):
            continue
        if words[0].startswith("*"):
            section = words[0].lower()
            if section in ("*partition", "*vector"):  # a project's attributes of vertices
                break
            if section == "*vertices":
                if len(graph):
                    raise ValueError("it holds several networks")
                graph.add_nodes_from((at, {"label": at}) for at in range(1, int(words[1]) + 1))
            continue
        if section == "*vertices":
            graph.nodes[int(words[0])]["label"] = words[min(len(words) - 1, 1)]
            continue
        if section == "*matrix":
            row += 1
            arcs = [(row, at, float(weight)) for at, weight in enumerate(words, 1)]
        elif section in ("*arcslist", "*edgeslist"):
            arcs = [(int(words[0]), int(other), 1.0) for other in words[1:]]
        elif section in ("*arcs", "*edges"):
            weighted = len(words) > 2 and not words[2].isalpha()
            arcs = [(int(words[0]), int(words[1]), float(words[2]) if weighted else 1.0)]
        else:
            raise ValueError(f"{line.strip()[:40]!r} is not under *Vertices, *Arcs or *Edges")
        graph.add_weighted_edges_from(arcs)
        if section.startswith("*edges"):
            graph.add_weighted_edges_from((v, u, weight) for u, v, weight in arcs if u != v)
    return graph
