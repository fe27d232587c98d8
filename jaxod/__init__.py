"""Fit opinion-dynamics models to networks of LLM agents or people.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that
`import jaxod` costs nothing and touches no JAX setting.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
