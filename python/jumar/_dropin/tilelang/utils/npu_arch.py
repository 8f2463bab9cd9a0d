from ..carver.arch.ascend import Ascend as AscendArch

__all__ = ["AscendArch"]
