"""Who a job belongs to: its user in an account, the accounts above, and its QOS."""

from math import inf
from typing import NamedTuple

from policies.slurm.fair_tree import Branch, FairTree
from policies.slurm.options import SlurmOptions
from policies.slurm.tables import Account, Association
from sim.api.view import View
from sim.base.errors import InputError
from sim.model.job import Job

ROOT = "root"
MAX_DEPTH = 100


class Level(NamedTuple):
    """An association with its settings. `user` is None for an account."""

    account: str
    user: str | None
    settings: Association


class Member(NamedTuple):
    """A user in an account."""

    levels: tuple[Level, ...]
    """From the user up to the root."""
    branch: Branch
    default_qos: str


class Associations:
    """Makes the tree from the option `accounts`, and adds the users and accounts that only the jobs name."""

    def __init__(self, view: View, options: SlurmOptions, tree: FairTree) -> None:
        """Put all the listed associations in the tree, since idle ones count in the ranks too."""
        self._view = view
        self._accounts = options.accounts
        self._shares = options.shares
        self._tree = tree
        self._branches = {ROOT: tree.root}
        self._members: dict[tuple[str, str | None], Member] = {}
        self._default_accounts: dict[str | None, str] = {}
        for name, account in self._accounts.items():
            self._branch_of(self._path(name))
            for user in account.users:
                self._add(name, user)
        self._lists_users = bool(self._members)

    def member_of(self, job: Job) -> Member:
        """Return the job's association. One that names no account is in its user's first."""
        named = job.extra.get("account")
        account = self._default_accounts.get(job.user, ROOT) if named is None else str(named)
        member = self._members.get((account, job.user))
        if member is None:
            if self._lists_users:
                self._view.warn("some jobs' users are not listed in their accounts, and are added with one share each")
            member = self._add(account, job.user)
        return member

    def qos_of(self, job: Job) -> str:
        """Return the job's QOS, or else its association's default."""
        named = job.extra.get("qos")
        return self.member_of(job).default_qos if named is None else str(named)

    def _add(self, account: str, user: str | None) -> Member:
        path = self._path(account)
        listed = self._accounts[account].users if account in self._accounts else {}
        settings = listed.get(user or "", Association())
        shares = self._shares.get(user or "", settings.shares)
        branch = Branch(inf if shares == "parent" else shares, True)
        self._branch_of(path).children.append(branch)
        self._tree.users.append(branch)
        levels = (Level(account, user or "", settings), *path)
        default_qos = next((level.settings.default_qos for level in levels if level.settings.default_qos), "normal")
        if self._accounts:
            self._default_accounts.setdefault(user, account)
        member = self._members[account, user] = Member(levels, branch, default_qos)
        return member

    def _path(self, name: str) -> list[Level]:
        """The account and those above it."""
        path: list[Level] = []
        while not path or path[-1].account != ROOT:
            if len(path) > MAX_DEPTH:
                raise InputError(
                    f"policy slurm: the account {path[0].account!r} is its own ancestor, or is over {MAX_DEPTH} deep; "
                    "correct its parent"
                )
            account = self._accounts.get(name) or Account()
            path.append(Level(name, None, account))
            name = account.parent
        return path

    def _branch_of(self, path: list[Level]) -> Branch:
        """An account whose shares are `parent` has no branch, and what is below it goes to the one above."""
        name, _, settings = path[0]
        if name not in self._branches:
            above = self._branches[name] = self._branch_of(path[1:])
            if settings.shares != "parent":
                self._branches[name] = Branch(settings.shares, False)
                above.children.append(self._branches[name])
        return self._branches[name]
