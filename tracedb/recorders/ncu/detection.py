"""Telling Nsight Compute's files by their start, and finding the library that reads its reports."""

import re
from importlib.util import find_spec
from pathlib import Path

from tracedb.formats.sheets import Sheet, find_sheet
from tracedb.formats.source import Source
from tracedb.recorders.nsight_installs import in_nsight_compute

REPORT_MAGIC = b"NVR\0"
DETAILS = ("metric_name", "metric_unit", "metric_value")
_OF_TABLES = {"id", "kernel_name", "process_name", "host_name", "section_name", *DETAILS}


def is_report(source: Source) -> bool:
    return source.head.startswith(REPORT_MAGIC)


def library_folder() -> Path | None:
    """The folder from which `ncu_report` is imported: that of the package from PyPI, else Nsight Compute's own."""
    if (found := find_spec("ncu_report")) and found.origin:
        module = Path(found.origin).absolute()
        return module.parent.parent if found.submodule_search_locations else module.parent
    bundled = in_nsight_compute("extras/python/ncu_report.py")
    return bundled.parent if bundled else None


def is_source_header(keys: list[str]) -> bool:
    return keys[:2] in (["line_no", "source"], ["address", "source"]) or keys[:3] == ["#", "address", "source"]


def source_sheet(source: Source) -> Sheet | None:
    """It begins with the row that names the kernel or the file, if it has one."""
    if not find_sheet(source, r"^[^\w\n]*(?:line no|address)\W+source", is_source_header):
        return None
    titles = ("kernel_name", "file_path", "file_name")
    return find_sheet(source, "source|name|path", lambda keys: is_source_header(keys) or keys[0] in titles)


def table_sheet(source: Source) -> Sheet | None:
    """Also a summary, or a table that lacks a column, so that the error can say so."""

    def is_header(keys: list[str]) -> bool:
        has = _OF_TABLES.intersection(keys)
        if {"id", "kernel_name"} <= has:
            return bool(has & {"metric_value", "metric_name", "process_name"})
        return bool(has & {"id", "kernel_name"}) and len(has) > 2 and ("metric_value" in has or "process_id" in keys)

    return find_sheet(source, "kernel.name|process.name|metric.name", is_header)


def list_sheet(source: Source) -> Sheet | None:
    """It has no header, so its first line stands for one."""
    head = source.head_text
    if not re.search(r"(?im)^\W?(?:function|demangled|kernel) name\b", head) or "__" not in head:
        return None
    return find_sheet(source, "id", lambda keys: len(keys) > 1 and keys[0] == "id" and keys[1][:1].isdigit())
