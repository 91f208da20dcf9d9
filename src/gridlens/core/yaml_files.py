"""YAML as typed: scalars stay text until a setting's type says otherwise."""

from pathlib import Path
from typing import Any, ClassVar

import yaml

from gridlens.core.errors import GridlensError

MERGE = "tag:yaml.org,2002:merge"
KEPT_TAGS = {"tag:yaml.org,2002:null", MERGE}


class TextLoader(yaml.CSafeLoader):
    """Keeps names such as `no`, `007` and `1_000`, and refuses a key that is given twice."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in KEPT_TAGS]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != MERGE:
                if key.value in lines:
                    problem = f"{key.value!r} was already given on line {lines[key.value]}"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                lines[key.value] = key.start_mark.line + 1
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise GridlensError(f"{path}{line}: {error.problem}") from None
    except (OSError, yaml.YAMLError) as error:
        raise GridlensError(f"{path}: {error}") from None
    if not isinstance(content, dict | None):
        raise GridlensError(f"{path}: expected lines of `key: value` at the top level")
    return content or {}
