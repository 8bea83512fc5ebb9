"""A table that the user has chosen in the browser."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from cprtrack.errors import InputError


class Upload(Struct):
    name: str
    content: bytes  # in base64, where it is sent

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """A copy for our readers. Their messages name the user's file, and not the copy."""
        if self.name.lower().endswith((".xlsx", ".xls", ".ods", ".numbers")):
            raise InputError(f"{self.name} is a workbook. Save it as CSV, and choose that file")
        with TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            path.write_bytes(self.content)
            try:
                yield path
            except InputError as error:
                raise InputError(str(error).replace(str(path), self.name)) from None
