"""The report's source files, with time by line."""

from tracedb.query.availability import has_rows
from tracedb.web.packing.packer import Packer
from tracedb.web.parts import source


def pack(packer: Packer) -> None:
    page, reader = packer.page, packer.reader
    if not source.has_source(reader):
        return
    page.add("source", data := source.source(reader))
    if has_rows(reader.connection, reader.run, "operation_origin"):
        page.add("source_operations", source.source_operations(reader))
    # By position, since a part's name is written into the page as it is, and a path is text from a trace.
    for position, file in enumerate(data["files"]):
        page.add(f"source_file-{position}", source.source_file(reader, file))
