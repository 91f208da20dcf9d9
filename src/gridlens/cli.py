"""`gridlens`: Snakemake on the installed workflow, in any folder."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from gridlens.core.errors import GridlensError
from gridlens.core.paths import ROOT
from gridlens.core.yaml_files import read_yaml

SNAKEFILE, PROFILES = ROOT / "Snakefile", ROOT / "profiles"
HELP = """\
usage: gridlens [TARGET ...] [--configfile FILE] [Snakemake's options]

Study what agents and language models represent. With no --configfile, the examples run.
Results go to results/ in the working directory; open results/index.html.

targets:
{targets}

common options:
  --configfile FILE   your datasets, models, counterfactuals and worlds
  --config KEY=VALUE  override one value, as in 'models={{memory_dt: {{steps: 500}}}}'
  -n, --dry-run       show what would run, and why
  -c, --cores N       use at most N cores (default: all)
  -d, --directory DIR work in DIR
  --profile slurm     submit the jobs to Slurm
  --unlock            clear the lock that a killed run left
  --version           show the version

`snakemake --help` lists the other options. Example configs and their reference are in
{examples}"""


def targets() -> dict[str, str]:
    """The named targets, which are the rules with a docstring."""
    sources = [SNAKEFILE, *sorted((ROOT / "workflow" / "rules").glob("*.smk"))]
    text = "".join(source.read_text("utf-8") for source in sources)
    return dict(re.findall(r'^rule (\w+):\n +"""(.+)"""$', text, re.MULTILINE))


def shipped_profile(name: str) -> str:
    """`slurm` and `profiles/slurm` mean the shipped profile, unless the user has such a one."""
    from snakemake.cli import get_profile_dir

    shipped = PROFILES / name.removeprefix("profiles/")
    return str(shipped) if shipped.is_dir() and get_profile_dir(name) is None else name


def check_config(file: Path) -> None:
    """Snakemake reads a config before the workflow does: as UTF-8 only, and naming no line."""
    read_yaml(file)
    try:
        file.read_text("utf-8")
    except UnicodeDecodeError:
        raise GridlensError(f"{file}: is UTF-16; save it as UTF-8 text") from None


def snakemake_arguments(arguments: Sequence[str]) -> list[str]:
    parser = argparse.ArgumentParser("gridlens", add_help=False, allow_abbrev=False)
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--version", action="version", version=version("gridlens"))
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--profile", action="append", default=[])
    ours, theirs = parser.parse_known_args(arguments)
    if ours.help:
        listing = "\n".join(f"  {name:<20}{what}" for name, what in targets().items())
        print(HELP.format(targets=listing, examples=ROOT / "config"))
        parser.exit()
    # Snakemake would take a target after --configfile for one more file.
    named = [name for name in ours.configfile if name in targets() and not Path(name).is_file()]
    files = [name for name in ours.configfile if name not in named]
    for file in files:
        check_config(Path(file))
    return [
        *(["--configfile", *files] if files else []),
        *(f"--profile={shipped_profile(name)}" for name in ours.profile),
        f"--snakefile={SNAKEFILE}",
        f"--workflow-profile={PROFILES / 'default'}",
        *named,
        *theirs,
    ]


def main() -> None:
    try:
        arguments = snakemake_arguments(sys.argv[1:])
    except GridlensError as error:
        sys.exit(f"Error: {error}")
    from snakemake.cli import main as snakemake

    snakemake(arguments)


if __name__ == "__main__":
    main()
