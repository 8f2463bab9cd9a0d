from jumar import _core
from jumar._runtime.session import current_session


class Ascend:
    """The chip that a template tiles for: the one named, else the run's."""

    def __init__(self, chip_name: str | None = None) -> None:
        self.chip = _core.find_chip(chip_name) if chip_name else current_session().chip
        self.compute_max_core = self.chip.cube_cores
