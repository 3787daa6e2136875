"""Elute predicts drug release from a formulation table, with calibrated prediction intervals.

`__init__.pyi` lists the public names. Each is imported on first use, so that `elute --help`
loads no scientific library.
"""

import lazy_loader

_load_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("elute")
    return _load_attribute(name)
