"""Write, check and run Ascend NPU kernels without a card. What is public is in docs/api.md.

PYTEST_DONT_REWRITE: the package holds a pytest plugin, and `jumar run -m pytest` has imported it before pytest starts.
"""

from jumar._core import DiagnosticError
from jumar._golden import record_golden
from jumar._operator import load_op
from jumar._optimize import create_optimizer
from jumar._runtime.activation import activate

__all__ = ["DiagnosticError", "__version__", "activate", "create_optimizer", "load_op", "record_golden"]
__version__ = "0.1.0"

DiagnosticError.__module__ = __name__  # as tracebacks should name it
