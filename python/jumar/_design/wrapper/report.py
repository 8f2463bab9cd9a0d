"""The four checks, and what each found."""

from dataclasses import dataclass, field
from typing import Any

CHECKS = {
    "tilelang_kernel_imported": "import the builder: `from design.tile_level.<module> import <builder>`",
    "kernel_called_from_forward": "build the kernel in `forward`, call it, and return what it computes",
    "no_forbidden_torch_ops": "move this computation into the kernel; the wrapper may only make and rearrange tensors",
    "no_scalar_for_loops": "move this loop into the kernel, as vector operations",
}
IMPORTED, CALLED, NO_TORCH, NO_LOOPS = CHECKS


@dataclass
class Report:
    findings: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in CHECKS})

    @property
    def failed(self) -> str | None:
        return next((name for name, found in self.findings.items() if found), None)

    @property
    def fault(self) -> str:
        return f"{'; '.join(self.findings[self.failed])}: {CHECKS[self.failed]}" if self.failed else ""

    def to_json(self, filepath: str) -> dict[str, Any]:
        """In upstream's form, in which the checks after the first to fail have not passed."""
        reached = list(CHECKS).index(self.failed) if self.failed else len(CHECKS)
        checks = {
            name: {
                "passed": k < reached,
                "error": found[0] if k == reached else None,
                "findings": found * (k == reached),
            }
            for k, (name, found) in enumerate(self.findings.items())
        }
        verdict = {
            "regression_type": reached + 1 if self.failed else None,
            "suggestion": CHECKS.get(self.failed or "", ""),
        }
        return {"valid": not self.failed, "filepath": filepath, "checks": checks, **verdict}
