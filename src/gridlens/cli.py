"""`gridlens`: Snakemake on the installed workflow, in any folder."""

import argparse
import json
import re
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import yaml

from gridlens.core.errors import GridlensError
from gridlens.core.paths import ROOT
from gridlens.core.yaml_files import read_yaml
from gridlens.plan.catalogue import shipped_analyses
from gridlens.plan.targets import declared_targets, written_targets

SNAKEFILE, PROFILES = ROOT / "Snakefile", ROOT / "profiles"
HELP = """\
usage: gridlens [TARGET ...] [--configfile FILE] [Snakemake's options]
       gridlens init [FILE]
       gridlens tables PAGE ...

Study what agents and language models represent. With no --configfile, the examples run.
Results go to results/ in the working directory; open results/index.html.
`gridlens init` writes a config to start from, by default gridlens.yaml.
`gridlens tables` fills the marked tables of Markdown pages with the verdicts of a run.

targets:
{targets}
  FIGURE              One figure by its name, such as fig17, wherever it applies.

common options:
  --configfile FILE   your datasets, models, counterfactuals and worlds
  --config KEY=VALUE  override one value, as in models.memory_dt.steps=500
  -n, --dry-run       show what would run, and why
  -c, --cores N       use at most N cores (default: all)
  -d, --directory DIR work in DIR
  --profile slurm     submit the jobs to Slurm
  --verbose           show Snakemake's own messages in place of the progress
  --touch             keep results that only an update of code or libraries made stale
  --unlock            clear the lock that a killed run left
  --version           show the version

`snakemake --help` lists the other options. Example configs and their reference are in
{examples}"""


def targets() -> dict[str, str]:
    return written_targets() | declared_targets(shipped_analyses())


def as_override(setting: str) -> str:
    """`worlds.w.walks=3` as Snakemake takes it: `worlds={"w": {"walks": 3}}`."""
    path, _, value = setting.partition("=")
    if not re.fullmatch(r"[a-zA-Z_][\w-]+(\.[^.]+)*", path):
        raise GridlensError(f"--config {setting}: expected SECTION=VALUE or SECTION.NAME.KEY=VALUE")
    section, *keys = path.split(".")
    # Matplotlib's settings have dots of their own.
    if section == "style" and keys[:1] == ["rc"] and keys[1:]:
        keys = ["rc", ".".join(keys[1:])]
    for key in reversed(keys):
        value = f"{{{json.dumps(key)}: {value}}}"
    try:
        yaml.load(value, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise GridlensError(f"--config {setting}: {error.problem}") from None
    return f"{section}={value}"


def shipped_profile(name: str) -> str:
    """`slurm` and `profiles/slurm` mean the shipped profile, unless the user has such a one."""
    from snakemake.cli import get_profile_dir

    shipped = PROFILES / name.removeprefix("profiles/")
    return str(shipped) if shipped.is_dir() and get_profile_dir(name) is None else name


def is_config(word: str) -> bool:
    return Path(word).suffix.lower() in (".yaml", ".yml", ".json") or (
        Path(word).is_file() and Path(word).suffix.lower() in ("", ".txt", ".cfg", ".conf")
    )


def is_override(word: str) -> bool:
    # The folder of a swept model has `=` in its name too.
    return "=" in word and "/" not in word.partition("=")[0]


def snakemake_arguments(arguments: Sequence[str]) -> list[str]:
    parser = argparse.ArgumentParser("gridlens", add_help=False, allow_abbrev=False)
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--version", action="version", version=version("gridlens"))
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--config", "-C", nargs="+", action="extend", default=[])
    ours, theirs = parser.parse_known_args(arguments)
    if ours.help:
        listing = "\n".join(f"  {name:<20}{what}" for name, what in targets().items())
        print(HELP.format(targets=listing, examples=ROOT / "config"))
        parser.exit()
    # Snakemake would take a target after --configfile or --config for one more of those.
    files = ours.configfile[:1] + [name for name in ours.configfile[1:] if is_config(name)]
    overrides = ours.config[:1] + [each for each in ours.config[1:] if is_override(each)]
    named = [each for each in ours.configfile + ours.config if each not in files + overrides]
    for file in files:
        # Snakemake reads a config before the workflow does, and names no line of a fault.
        read_yaml(Path(file))
    return [
        *(["--config", *map(as_override, overrides)] if overrides else []),
        *(["--configfile", *files] if files else []),
        *(f"--profile={shipped_profile(name)}" for name in ours.profile),
        f"--snakefile={SNAKEFILE}",
        f"--workflow-profile={PROFILES / 'default'}",
        *named,
        *theirs,
    ]


def write_starter(file: str = "gridlens.yaml", *others: str) -> None:
    if others or file.startswith("-"):
        raise GridlensError("usage: gridlens init [FILE]")
    try:
        with Path(file).open("xb") as config:
            config.write((ROOT / "config" / "starter.yaml").read_bytes())
    except OSError as error:
        raise GridlensError(f"cannot write {file}: {error.strerror}") from None
    print(f"Wrote {file}. Edit it, then run: gridlens --configfile {shlex.quote(file)}")


def fill_tables(pages: Sequence[str]) -> None:
    from gridlens.claims.markdown import fill_page

    if not pages or pages[0].startswith("-"):
        raise GridlensError("usage: gridlens tables PAGE ...")
    for page in pages:
        print(*fill_page(Path(page)), sep="\n")


def main() -> None:
    try:
        if sys.argv[1:2] == ["init"]:
            return write_starter(*sys.argv[2:])
        if sys.argv[1:2] == ["tables"]:
            return fill_tables(sys.argv[2:])
        arguments = snakemake_arguments(sys.argv[1:])
    except GridlensError as error:
        sys.exit(f"Error: {error}")
    from snakemake.cli import main as snakemake

    return snakemake(arguments)


if __name__ == "__main__":
    main()
