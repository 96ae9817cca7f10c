"""Where a cube lives: a folder or an object store."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import zarr
from filelock import FileLock, Timeout
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import collect_aiterator, sync

from immuno_dask.cube.layout import empty_cube
from immuno_dask.cube.plan import Plan
from immuno_dask.errors import InputError, import_extra

ROOT, LOCK = "zarr.json", ".lock"
UNFINISHED_WRITE = re.compile(r".*\.[0-9a-f]{32}\.partial")  # Zarr writes these, then renames


class Store:
    def __init__(self, location: str | PathLike[str]) -> None:
        self.name = fspath(location)
        scheme, is_url, rest = self.name.partition("://")
        if is_url and re.match(r"[^/]*[@:]|.*\?", rest):
            raise InputError(
                "A store's URL must hold no credentials, port or query, as it is shown in logs. "
                "Set them in the environment, such as AWS_ACCESS_KEY_ID and AWS_ENDPOINT_URL."
            )
        if scheme == "s3":
            import_extra("s3fs", "s3")
        is_local = not is_url or scheme == "file"
        self.folder = Path(rest or self.name).expanduser().resolve() if is_local else None

    def __str__(self) -> str:
        return self.name

    def zarr(self, read_only: bool = False) -> Any:
        if self.folder:
            return zarr.storage.LocalStore(self.folder, read_only=read_only)
        return zarr.storage.FsspecStore.from_url(self.name, read_only=read_only)

    def attributes(self) -> dict[str, Any] | None:
        """The cube's attributes, or None if the place is empty. Anything else is an error."""
        if self.folder and not self.folder.is_dir():
            if self.folder.exists():
                raise InputError(f"{self} already exists and is not a cube.")
            return None
        try:
            root = self._get(ROOT)
            keys = () if root else collect_aiterator(self.zarr().list_dir(""))
        except Exception as error:  # each object store has its own errors
            raise InputError(f"Cannot reach {self}: {error}") from None
        if root is None and all(key == LOCK or UNFINISHED_WRITE.fullmatch(key) for key in keys):
            return None
        try:
            attributes = json.loads(root or b"{}").get("attributes", {})
        except ValueError:
            raise InputError(f"{self} is not a cube, or its {ROOT} is damaged.") from None
        if "immuno_dask_format" not in attributes:
            raise InputError(f"{self} already exists and is not a cube.")
        return attributes

    def plan(self) -> Plan:
        if (attributes := self.attributes()) is None:
            raise InputError(f"There is no cube at {self}.")
        return Plan.from_attributes(attributes, self)

    def lay_out(self, plan: Plan) -> None:
        """Write whatever is missing or damaged of the empty cube. Its root goes first."""
        files = empty_cube(plan)
        if self._get(ROOT) is None:
            self._put(ROOT, files[ROOT])
        for key, content in files.items():
            if key != ROOT and self._get(key) != content:
                self._put(key, content)

    def mark_complete(self, complete: bool) -> None:
        root = json.loads(self._get(ROOT) or b"")
        if root["attributes"].get("complete", False) != complete:
            root["attributes"]["complete"] = complete
            self._put(ROOT, json.dumps(root, indent=2).encode())

    def free_bytes(self) -> float:
        if self.folder is None:
            return float("inf")
        return shutil.disk_usage(
            next(p for p in (self.folder, *self.folder.parents) if p.exists())
        ).free

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep other runs out of a folder. Object stores need no lock: equal runs write alike."""
        if self.folder is None:
            yield
            return
        lock = self.folder / LOCK
        try:
            held = FileLock(lock, blocking=False).acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {self}.") from None
        with held:
            try:
                yield
                for leftover in self.folder.rglob("*.partial"):
                    if UNFINISHED_WRITE.fullmatch(leftover.name):
                        leftover.unlink()
            finally:
                with suppress(OSError):
                    lock.unlink()

    def delete(self, key: str) -> None:
        sync(self.zarr().delete(key))

    def _get(self, key: str) -> bytes | None:
        buffer = sync(self.zarr().get(key, default_buffer_prototype()))
        return None if buffer is None else buffer.to_bytes()

    def _put(self, key: str, content: bytes) -> None:
        sync(self.zarr().set(key, default_buffer_prototype().buffer.from_bytes(content)))
