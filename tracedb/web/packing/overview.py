"""The report's overview."""

from tracedb.web.packing.packer import Packer
from tracedb.web.parts import overview


def pack(packer: Packer) -> None:
    packer.page.add("overview", overview.overview(packer.reader))
