import os

_PLATFORMS = (("910B", "A2"), ("910_93", "A3"), ("910C", "A3"), ("950", "A5"), ("910_95", "A5"), ("910", "A2"))


def determine_platform(platform: str = "auto") -> str:
    if platform != "auto":
        return platform
    if chosen := os.environ.get("TL_PLATFORM"):
        return chosen
    import torch  # at the call, since tests replace it

    npu = torch.npu  # type: ignore[attr-defined]
    name = npu.get_device_properties(npu.current_device()).name.upper() if npu.is_available() else ""
    return next((family for part, family in _PLATFORMS if part in name), "A3")
