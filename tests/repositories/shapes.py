"""Awkward repositories. Each shape takes a bare remote and an empty place, and returns a work tree of that remote."""

import os
import re
import shlex
import shutil
import sys

import pytest
from loop.conftest import Project

BUGGY = "def invoice_total(lines):\n    return int(sum(lines))\n"
SHAPES = []


class Clone(Project):
    subject = "shop/invoice.py"
    """The file that the task is about."""
    unmentioned = "shop/zq.py"
    """One that has none of the task's words."""
    remote = None

    def settle(self):
        """End the merge or the rebase that is under way."""

    def fetches(self):
        """How often Git has asked the remote for objects since the clone was made."""
        return len((self.remote.parent / "fetches").read_text())


def seed(folder):
    """A bare repository whose history has edits and an inexact rename, so that a partial clone lacks what they need."""
    source = Clone.init(folder / "source")
    manual = "".join(f"Chapter {number}\n" for number in range(30))
    source.commit("Start", {Clone.subject: "def invoice_total(lines): ...\n", "far/old.md": manual, "README.md": "A\n"})
    source.commit("Sum the invoice", {Clone.subject: BUGGY, "far/old.md": None, "far/new.md": manual + "End\n"})
    source.commit("Add the quantum", {Clone.unmentioned: "def quantum():\n    return 100\n", "far/new.md": manual})
    source.commit("Ignore settings", {".gitignore": ".env\n", "README.md": "A shop.\n"})
    source.git("clone", "-q", "--bare", ".", folder / "remote.git")
    source.git("-C", folder / "remote.git", "config", "uploadpack.allowFilter", "true")
    return folder / "remote.git"


def shape(function):
    SHAPES.append(function)
    return function


def rare(function):
    """A variation on another shape. These run with ALL_SHAPES=1."""
    return shape(function) if os.environ.get("ALL_SHAPES") else function


def needs_git(clone, *version):
    if tuple(map(int, re.findall(r"\d+", clone.git("version"))[:2])) < version:
        pytest.skip(f"needs git {'.'.join(map(str, version))}")


@rare
def plain(remote, place, *flags):
    Clone(remote).git("clone", "-q", *flags, remote.as_uri(), place)
    return Clone(place)


@shape
def linked_work_tree(remote, place):
    plain(remote, place.with_name("first")).git("worktree", "add", "-q", "-b", "topic", place)
    return Clone(place)


@rare
def work_tree_of_a_bare_clone(remote, place):
    plain(remote, place.with_name("bare.git"), "--bare").git("worktree", "add", "-q", place, "main")
    return Clone(place)


@rare
def separate_git_directory_with_alternates(remote, place):
    return plain(remote, place, f"--separate-git-dir={place.with_name('elsewhere')}", f"--reference={remote}")


@shape
def submodules(remote, place):
    clone = plain(remote, place)
    for name in ("lib/dirty", "lib/absent"):
        clone.git("submodule", "add", "-q", remote.as_uri(), name)
    clone.commit("Add submodules")
    clone.git("submodule", "deinit", "-q", "-f", "lib/absent")
    clone.write({"lib/dirty/README.md": "edited inside\n"})
    return clone


@rare
def inside_a_submodule(remote, place):
    outer = Clone.init(place)
    outer.git("submodule", "add", "-q", remote.as_uri(), "inner")
    outer.commit("Add the shop")
    return Clone(place / "inner")


@shape
def nested_repositories(remote, place):
    clone = plain(remote, place)
    plain(remote, place / "shop/nested")
    Clone.init(place / "unborn").write({"invoice.py": BUGGY})
    return clone


@shape
def sparse_checkout(remote, place):
    clone = plain(remote, place)
    clone.git("sparse-checkout", "set", "--no-cone", "/*", "!/far/")
    return clone


@rare
def sparse_index(remote, place, *flags):
    clone = plain(remote, place, "--sparse", *flags)
    clone.git("sparse-checkout", "set", "--sparse-index", "shop")
    return clone


@shape
def split_index(remote, place):
    clone = plain(remote, place, "-c", "core.splitIndex=true")
    clone.git("update-index", "--split-index")
    return clone


@shape
def shallow(remote, place):
    return plain(remote, place, "--depth=1")


@shape
def blobless_with_a_sparse_index(remote, place):
    return sparse_index(remote, place, "--filter=blob:none")


@rare
def treeless(remote, place):
    return plain(remote, place, "--filter=tree:0")


@shape
def reftable(remote, place):
    needs_git(Clone(remote), 2, 45)
    return plain(remote, place, "--ref-format=reftable")


@shape
def lfs(remote, place):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    clone = plain(remote, place)
    clone.git("lfs", "install", "--local")
    clone.write({".gitattributes": "shop/invoice.py filter=lfs -text\n*.bin filter=lfs -text\n"})
    clone.git("add", "--renormalize", ".")
    clone.commit("Use git-lfs", {"large.bin": b"\0" * (2 << 20)})
    return clone


def _converted(remote, place, attributes, content, **settings):
    clone = plain(remote, place, *(f"--config=filter.cipher.{key}={value}" for key, value in settings.items()))
    clone.write({".gitattributes": f"{clone.subject} {attributes}\n", clone.subject: content})
    clone.git("add", "--renormalize", ".")
    clone.commit("Convert")
    return clone


@shape
def clean_filter(remote, place):
    rot13 = "tr a-zA-Z n-za-mN-ZA-M"
    return _converted(remote, place, "filter=cipher", BUGGY, clean=rot13, smudge=rot13, required="true")


@rare
def working_tree_encoding(remote, place):
    return _converted(remote, place, "working-tree-encoding=UTF-16", BUGGY.encode("utf-16"))


@shape
def autocrlf(remote, place):
    return plain(remote, place, "-c", "core.autocrlf=true")


def _in_conflict(remote, place, operation):
    clone = plain(remote, place)
    clone.git("switch", "-q", "-c", "other")
    clone.commit("Theirs", {"far/new.md": "theirs\n"})
    clone.git("switch", "-q", "main")
    clone.commit("Ours", {"far/new.md": "ours\n"})
    clone.git(operation, "other", status=1)

    def settle():
        clone.write({"far/new.md": "both\n"})
        clone.git("add", "far/new.md")
        clone.git(operation, "--continue")

    clone.settle = settle
    return clone


@shape
def merging(remote, place):
    return _in_conflict(remote, place, "merge")


@shape
def rebasing(remote, place):
    return _in_conflict(remote, place, "rebase")


@rare
def detached(remote, place):
    clone = plain(remote, place)
    clone.git("switch", "-q", "--detach")
    return clone


@shape
def no_identity(remote, place):
    clone = plain(remote, place, "-c", "user.useConfigOnly=true")
    clone.git("config", "--global", "--remove-section", "user")
    return clone


@rare
def opinionated_settings(remote, place):
    """Each of these changes what some git command prints or does."""
    settings = (
        "color.ui=always status.showUntrackedFiles=no status.showStash=true status.relativePaths=true "
        "diff.external=false diff.renames=copies diff.ignoreSubmodules=all log.showSignature=true log.decorate=full "
        "log.follow=true format.pretty=raw core.abbrev=5 notes.displayRef=refs/notes/* core.logAllRefUpdates=always "
        "i18n.logOutputEncoding=UTF-16 push.default=nothing fetch.prune=true fetch.pruneTags=true core.fileMode=false "
        "transfer.fsckObjects=true core.untrackedCache=true column.ui=always submodule.recurse=true "
        "core.symlinks=false diff.noprefix=true feature.manyFiles=true"
    )
    return plain(remote, place, *(f"--config={setting}" for setting in settings.split()))


def _renamed(remote, place, name):
    clone = plain(remote, place.with_name(name))
    clone.subject, clone.unmentioned = f"shop/{name}/invoice {name}.py", f"shop/zq{name}.py"
    moved = {clone.subject: clone.read(Clone.subject), clone.unmentioned: clone.read(Clone.unmentioned)}
    clone.git("switch", "-q", "-c", re.sub(r"[\s\\*:[]", "", name))
    clone.commit("Move", moved | {Clone.subject: None, Clone.unmentioned: None})
    return clone


@shape
def spaces_and_quotes(remote, place):
    return _renamed(remote, place, "a \"b\" 'c' $d `e` \\ *[f]:%s #é")


@shape
def newlines(remote, place):
    return _renamed(remote, place, "a\nb\r\tc\n")


@shape
def not_utf8(remote, place):
    if sys.platform == "darwin":
        pytest.skip("the file system takes UTF-8 only")
    return _renamed(remote, place, os.fsdecode(b"caf\xe9\xff"))


def make(shape, seeded, folder):
    remote = shutil.copytree(seeded, folder / "remote.git")
    clone = shape(remote, folder / "clone")
    clone.remote, counter = remote, folder / "fetches"
    counter.touch()
    clone.git("config", "remote.origin.uploadpack", f"printf x >> {shlex.quote(str(counter))}; git upload-pack")
    return clone
