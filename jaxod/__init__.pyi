from .data.dataset import Dataset as Dataset
from .data.folder import example as example
from .data.folder import load as load
from .data.graphs import read_graph as read_graph
from .data.problems import DataWarning as DataWarning
from .data.problems import InputError as InputError
from .data.tables import read_table as read_table
from .data.writing import write_folder as write_folder
