"""A config's entries and analyses, and the graph of jobs that they make."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from gridlens.config import Config
from gridlens.core import provenance
from gridlens.core.analysis import Analysis, nothing
from gridlens.core.entry import Deferred, Entry, Output, plain
from gridlens.core.errors import GridlensError
from gridlens.core.fingerprint import Fingerprints
from gridlens.core.job import Job
from gridlens.core.paths import locate
from gridlens.core.settings import parse, unknown
from gridlens.core.style_settings import Style
from gridlens.language.entries import language_entries
from gridlens.models.entries import comparison_entries, model_entries, sweep_entries
from gridlens.plan import catalogue
from gridlens.plan.drawings import drawings
from gridlens.studies.choice import Studies
from gridlens.trajectories.entries import dataset_entries
from gridlens.worlds.entries import world_entries


class Node(NamedTuple):
    """One analysis of one entry."""

    analysis: Analysis[Any]
    entry: Entry

    def __str__(self) -> str:
        return f"{self.analysis.rule} {self.entry.name}"


@cache
def outputs_of(analysis: Analysis[Any]) -> dict[str, str]:
    """By name, each output's path under the results. `{name}` stands for the entry's."""
    own = "" if analysis.scope == "report" else f"{analysis.scope}/{{name}}"
    tables = filter(None, [*analysis.tables, analysis.measures_table])
    files = {**analysis.files, **{name: f"{name}.parquet" for name in tables}}
    folder = analysis.folder or own
    return {name: f"{folder}/{file}".removeprefix("/") for name, file in files.items()}


def functions_of(analysis: Analysis[Any]) -> dict[str, str]:
    if analysis.compute:
        return {"compute": analysis.compute}
    drawn = {figure.name: figure.draw for figure in analysis.figures}
    animated = {f"{each.name}_gif": each.animate for each in analysis.figures if each.animate}
    return drawn | animated | {"saving": "gridlens.core.style:save"}


def listed(found: Output | list[Output]) -> list[Output]:
    return found if isinstance(found, list) else [found]


class Plan:
    def __init__(self, files: Sequence[Path], overrides: Mapping[str, Any]) -> None:
        self.config = config = Config(files, overrides)
        self.results, self.hashes = config.results, Fingerprints()
        self.style = parse(Style, config.given.get("style"), f"{config.origin}: style")
        self.own = list(catalogue.own_analyses(config, self.hashes))
        self.declared_claims = catalogue.declared_claims(self.own, config)
        self.claims = catalogue.config_claims(self.declared_claims, self.own, config)

        self.analyses: list[Analysis[Any]] = []
        self.makers: dict[tuple[str, str], list[Analysis[Any]]] = {}
        for analysis in [*catalogue.shipped_analyses(), *self.own]:
            self.add(analysis)
        for each in drawings(list(self.analyses), self.style, f"{config.origin}: style"):
            self.add(each)

        datasets, self.studies = dataset_entries(config, self.hashes), Studies(config)
        research = catalogue.research_settings(self.analyses)
        models = model_entries(config, datasets, self.studies, research, self.hashes)
        self.entries: dict[str, Mapping[str, Entry]] = {
            "datasets": datasets,
            "models": models,
            "comparisons": comparison_entries(list(models.values()), self.studies),
            "sweeps": sweep_entries(list(models.values())),
            "counterfactuals": language_entries(config),
            "worlds": world_entries(config, datasets, self.hashes),
        }
        self.job, self.applies = cache(self.describe_job), cache(self.can_run)
        self.inputs = cache(self.find_inputs)
        self.reads = cache(lambda node: node.analysis.reads(node.entry))
        self.check_own_inputs()
        self.check_sources()

    def add(self, analysis: Analysis[Any]) -> None:
        is_shipped = analysis in catalogue.shipped_analyses()
        for name, path in outputs_of(analysis).items():
            makers = self.makers.setdefault((analysis.scope, name), [])
            if makers and not is_shipped:
                place = f"analyses.{analysis.target}"
                raise self.config.error(f"{place}: {makers[0].rule} makes {path} already")
            makers.append(analysis)
        self.analyses.append(analysis)

    def check_own_inputs(self) -> None:
        """An analysis applies where its inputs can be made, so a misspelt one would hide it."""
        known = sorted(
            {name for each in self.analyses if each.compute for name in outputs_of(each)}
        )
        for analysis in self.own:
            place = f"analyses.{analysis.target}"
            for name in [] if callable(analysis.inputs) else analysis.inputs:
                if name not in known or name in outputs_of(analysis):
                    others = [each for each in known if each not in outputs_of(analysis)]
                    raise self.config.error(f"{place}: {unknown('input', name, others)}")
            in_scope = [name for name in known if (analysis.scope, name) in self.makers]
            for name in (name for figure in analysis.figures for name in figure.tables):
                if name not in in_scope:
                    raise self.config.error(f"{place}: {unknown('table', name, in_scope)}")
        for scope in self.entries:
            own = [each for each in self.own if each.scope == scope and not callable(each.inputs)]
            feeding = {
                each.target: [other.target for other in own if {*other.tables} & {*each.inputs}]  # type: ignore[misc]
                for each in own
            }
            try:
                TopologicalSorter(feeding).prepare()
            except CycleError as error:
                cycle = " → ".join(error.args[1])
                raise self.config.error(f"analyses: these feed each other: {cycle}") from None

    def scope_of(self, entry: Entry) -> str:
        found = (scope for scope, each in self.entries.items() if each.get(entry.name) is entry)
        return next(found, "report")

    def maker(self, output: Output) -> Node | None:
        makers = self.makers.get((self.scope_of(output.entry), output.name), [])
        return next(filter(self.applies, (Node(each, output.entry) for each in makers)), None)

    def deferred(self, node: Node) -> dict[str, Deferred]:
        return {name: each for name, each in self.reads(node).items() if isinstance(each, Deferred)}

    def find_inputs(self, node: Node) -> Mapping[str, Output | list[Output]]:
        analysis, entry = node
        files = {name: each.file for name, each in self.deferred(node).items()}
        if callable(analysis.inputs):
            return {**analysis.inputs(entry), **files}
        return {name: entry.find(name) for name in analysis.inputs} | files

    def upstream(self, node: Node) -> list[Node | None]:
        outputs = (each for found in self.inputs(node).values() for each in listed(found))
        return list(dict.fromkeys(map(self.maker, outputs)))

    def can_run(self, node: Node) -> bool:
        return bool(node.analysis.applies(node.entry)) and all(self.upstream(node))

    def path(self, node: Node, output: str) -> str:
        pattern = outputs_of(node.analysis)[output].removesuffix("/")
        return f"{self.results}/{pattern.replace('{name}', node.entry.name)}"

    def nodes(self, entries: Mapping[str, Sequence[Entry]]) -> Iterator[Node]:
        """What can run on these entries of each scope, in the order of the report."""
        for scope, members in entries.items():
            analyses = [analysis for analysis in self.analyses if analysis.scope == scope]
            for entry in members:
                yield from filter(self.applies, (Node(each, entry) for each in analyses))

    def describe_job(self, node: Node) -> Job:
        def path_of(found: Output | list[Output]) -> Any:
            if isinstance(found, list):
                return list(map(path_of, found))
            maker = self.maker(found)
            assert maker, "the job applies, so its inputs can be made"
            return self.path(maker, found.name)

        analysis, entry = node
        if not self.applies(node):
            raise GridlensError(f"{entry.place}: {analysis.rule} does not apply to this entry")
        research = getattr(entry, "research", None)
        own = (
            plain(getattr(research, analysis.part, analysis.settings()))
            if analysis.settings
            else {}
        )
        folder = f"{self.results}/{analysis.scope}/{entry.name}"
        readers = {name: each.read for name, each in self.deferred(node).items()}
        known = {name: value for name, value in self.reads(node).items() if name not in readers}
        job = Job(
            rule=analysis.rule,
            name=entry.name,
            results=self.results,
            functions=functions_of(analysis) | readers,
            inputs={name: path_of(found) for name, found in self.inputs(node).items()},
            outputs={name: self.path(node, name) for name in outputs_of(analysis)},
            measures=analysis.measures_table,
            settings=known | own,
            deferred=list(readers),
            sources=dict(analysis.sources(entry)),
            task_modules=entry.task_modules,
            subject=entry.subject,
            seed=entry.seed,
            swept=dict(entry.swept),
            config="" if self.config.is_examples else self.config.origin,
            device=analysis.device and analysis.device(entry),
            workspace=analysis.workspace and f"{folder}/{analysis.workspace}",
        )
        job.libraries = provenance.releases(provenance.code_of(job, self.hashes))
        return job

    def sources(self) -> Iterator[tuple[str, str]]:
        """Each file or folder of the user's that the config names, after its place there."""
        for analysis in self.analyses:
            if analysis.sources is nothing:
                continue
            for entry in self.entries[analysis.scope].values():
                if entry.awaited or analysis.applies(entry):
                    for key, name in analysis.sources(entry).items():
                        yield f"{entry.place}.{key}", name

    def check_sources(self) -> None:
        for place, name in self.sources():
            try:
                self.hashes.content(locate(name))
            except OSError as error:
                raise GridlensError(f"{place}: cannot read {name}: {error.strerror}") from None
