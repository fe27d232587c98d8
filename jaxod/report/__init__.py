"""Tables, figures and the HTML page. Only the figures and the page import matplotlib."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures", "tables"])
