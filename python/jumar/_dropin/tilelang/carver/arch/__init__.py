from .ascend import Ascend

__all__ = ["Ascend"]
