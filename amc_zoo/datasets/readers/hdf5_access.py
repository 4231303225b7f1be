"""Access to HDF5 members that never leaves the file."""

from typing import Any

import h5py

from amc_zoo.errors import InputError


def open_member(group: h5py.Group, name: str) -> Any:
    """Return a member, unless it is a link to another file or its values are stored in one."""
    is_external = isinstance(group.get(name, getlink=True), h5py.ExternalLink)
    member = None if is_external else group[name]
    if is_external or (isinstance(member, h5py.Dataset) and (member.external or member.is_virtual)):
        raise InputError(f"{group.file.filename}: {name} refers to another file; copy its values into this one")
    return member
