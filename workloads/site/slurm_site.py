"""Reads a Slurm site from its slurm.conf alone, or from a folder that also has the listings of its database."""

from pathlib import Path
from typing import Any

from sim.base.errors import InputError
from sim.base.text import read_text, reading
from workloads.site.remarks import some_of
from workloads.site.reservations import load_reservations
from workloads.site.site import Site
from workloads.site.slurm.associations import read_associations
from workloads.site.slurm.conf import SlurmConf
from workloads.site.slurm.listings import as_listed
from workloads.site.slurm.qos import read_qos
from workloads.site.slurm.scheduler import enforces_limits

_LISTINGS = ("qos.txt", "assoc.txt", "reservations.txt")


def read_conf(text: str, path: Path) -> Site:
    """Return the site that a slurm.conf describes by itself."""
    conf = SlurmConf(text, path)
    if beside := [name for name in _LISTINGS if (path.parent / name).is_file()]:
        conf.remarks.warnings.append(f"{path} is read without {', '.join(beside)}; give its folder as the cluster")
    else:
        _name_what_lacks(conf, _LISTINGS)
    return conf.site()


def read_folder(folder: Path) -> Site:
    """Return the site in a folder with slurm.conf and any of qos.txt, assoc.txt and reservations.txt."""
    with reading(folder):
        files = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_file()}
    if "slurm.conf" not in files:
        raise InputError(f"{folder}: a site's folder needs slurm.conf; copy it there, or give a file of nodes")
    conf = SlurmConf(read_text(files["slurm.conf"], "replace"), files["slurm.conf"])
    remarks, are_enforced = conf.remarks, enforces_limits(conf.settings)
    if "qos.txt" in files:
        conf.options |= read_qos(files["qos.txt"], are_enforced, remarks)
    if "assoc.txt" in files:
        conf.options |= read_associations(files["assoc.txt"], conf.settings.text("clustername"), are_enforced, remarks)
    _spell_qos_as_listed(conf.options)
    lacking = tuple(name for name in _LISTINGS if name not in files)
    _name_what_lacks(conf, lacking)
    for name in lacking:
        if similar := [path.name for other, path in files.items() if other.startswith(name[:5].rstrip(".t"))]:
            remarks.warnings.append(f"{folder}: {some_of(similar)} is not read; if it should be, name it {name}")
    reservations = load_reservations(files["reservations.txt"]) if "reservations.txt" in files else None
    return conf.site()._replace(reservations=reservations)


def _spell_qos_as_listed(options: dict[str, Any]) -> None:
    spelled = as_listed(options.get("qos", ()))
    associations = [
        each for account in options.get("accounts", {}).values() for each in (account, *account["users"].values())
    ]
    for entries, key in ((options["partitions"].values(), "qos"), (associations, "default_qos")):
        for entry in entries:
            if key in entry:
                entry[key] = spelled(entry[key])


def _name_what_lacks(conf: SlurmConf, lacking: tuple[str, ...]) -> None:
    """Name the settings that refer to a part of the database which is not at hand."""
    if enforces_limits(conf.settings):
        names = [name for name in ("qos.txt", "assoc.txt") if name in lacking]
        conf.remarks.of_scheduler += [f"AccountingStorageEnforce without {name}" for name in names]
    known = conf.options.get("qos_limits", {})
    partitions = conf.options["partitions"].values()
    if unknown := [each["qos"] for each in partitions if "qos" in each and each["qos"] not in known]:
        conf.remarks.of_scheduler.append(f"the partitions' QOS that no qos.txt lists ({some_of(unknown)})")
