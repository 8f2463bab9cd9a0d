from jumar._runtime.session import current_session


class NPUUtils:
    @classmethod
    def get(cls) -> "NPUUtils":
        return cls()

    def get_arch(self) -> str:
        return f"Ascend{current_session().chip.name}"

    def get_aicore_num(self) -> int:
        return current_session().chip.cube_cores

    def get_aivector_core_num(self) -> int:
        return current_session().chip.vector_cores
