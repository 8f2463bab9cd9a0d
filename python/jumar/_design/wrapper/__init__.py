"""The wrapper check: host code may make and rearrange tensors, and must return what a kernel computes."""

from jumar._design.wrapper.check import check_wrapper, host_fault
from jumar._design.wrapper.report import Report

__all__ = ["Report", "check_wrapper", "host_fault"]
