"""Read a card from YAML. Its errors name the file and the key, and say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, get_args

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nnpdf_tools.card.schema import OTHER_FITS, Card
from nnpdf_tools.card.values import Section
from nnpdf_tools.errors import InputError, suggestion

MAX_BYTES = 2**20
_MAX_VALUES = 200_000
_MAX_ERRORS_SHOWN = 10


class _TextLoader(yaml.SafeLoader):
    """A YAML loader that leaves scalars as text, since YAML 1.1 misreads 1e6, 010 and NO.

    The schema converts them.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in kinds if tag.endswith((":null", ":merge"))]
        for first, kinds in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, stream: bytes | str) -> None:
        super().__init__(stream)
        self.anchored: dict[str, str] = {}  # the key at the top under which each anchor stands
        self.lending: set[str] = set()  # the keys at the top whose anchors other keys use
        self._path: list[Any] = []

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._path.append(index)
        event = self.peek_event()
        if event.anchor and isinstance(top := [*self._path, None][1], yaml.ScalarNode):
            if not isinstance(event, yaml.AliasEvent):
                self.anchored[event.anchor] = top.value
            elif (owner := self.anchored.get(event.anchor, top.value)) != top.value:
                self.lending.add(str(owner))
        node = super().compose_node(parent, index)
        self._path.pop()
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                problem = f"{key.value} is given twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """Refuse text that is not what its tag says, such as `!!float abc`."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):
            problem = f"{node.value!r:.80} is not a {node.tag.rpartition(':')[2]}; correct it"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None

    def construct_document(self, node: yaml.Node) -> Any:
        """Refuse a document with too many values: a few lines of aliases can fill any memory."""
        waiting = [node]
        for _ in range(_MAX_VALUES):
            if not waiting or len(waiting) > _MAX_VALUES:
                break
            if isinstance(part := waiting.pop(), yaml.SequenceNode):
                waiting += part.value
            elif isinstance(part, yaml.MappingNode):
                waiting += chain.from_iterable(part.value)
        if waiting:
            problem = f"with its aliases, it has over {_MAX_VALUES} values; remove them"
            raise yaml.MarkedYAMLError(problem=problem)
        return super().construct_document(node)


def load_card(path: Path) -> Card:
    """Read and validate the card in a file."""
    return load(Card, path)


def parse_card(text: bytes | str, source: str) -> Card:
    """Validate a card given as YAML text. Error messages call it `source`."""
    return parse(Card, text, source)


def load[S: Section](schema: type[S], path: Path) -> S:
    """Read a YAML file of at most MAX_BYTES, and validate it against a schema."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"{path} is not a card: it is larger than the limit of 1 MiB.")
        return parse(schema, text, str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a card or a run directory.") from None


def parse[S: Section](schema: type[S], text: bytes | str, source: str) -> S:
    """Validate YAML text against a schema. Error messages call it `source`."""
    try:
        document = (loader := _TextLoader(text)).get_single_data()
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{source}{_line(error)}: not valid YAML: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{source}: not readable as text at position {error.position}. Save it as UTF-8."
        ) from None
    except RecursionError:
        raise InputError(f"{source} is not a card: it is nested too deeply.") from None
    with validation_errors(schema, source):
        return schema.model_validate(document, context={"anchors": _spare_keys(loader)})


def _spare_keys(loader: _TextLoader) -> set[str]:
    """Return the keys that may be there only to hold anchors, and not be typing errors."""
    holding = loader.anchored.values()
    return loader.lending | {key for key in holding if not suggestion(key, Card.model_fields)}


@contextmanager
def validation_errors(schema: type[Section], source: str) -> Iterator[None]:
    """Turn pydantic's validation errors into one InputError, with a line for each key."""
    try:
        yield
    except ValidationError as error:
        raise InputError(_report(schema, error.errors(), source)) from None


def _line(error: yaml.MarkedYAMLError) -> str:
    """Quote the faulty line, with escapes that make a tab or a no-break space visible."""
    if error.problem_mark is None:
        return ""
    snippet = (error.problem_mark.get_snippet(indent=0) or "").split("\n")[0]
    return f", line {error.problem_mark.line + 1}, {snippet!r}"


def dump_card(card: Section) -> str:
    """Write the card back as YAML, with only the keys that were given."""
    document = card.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _report(schema: type[Section], errors: list[ErrorDetails], source: str) -> str:
    # A list whose entries are all wrong is also reported as too short, which would mislead.
    errors = [e for e in errors if e["type"] != "too_short" or not e["input"]]
    errors.sort(key=lambda error: error["type"] != "extra_forbidden")
    lines = [f"{source}: {_explain(schema, error)}" for error in errors[:_MAX_ERRORS_SHOWN]]
    if len(errors) > len(lines):
        lines.append(f"... and {len(errors) - len(lines)} more.")
    return "\n".join(lines)


def _explain(schema: type[Section], error: ErrorDetails) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
    key = "".join(steps).lstrip(".") or "the card"
    match error["type"]:
        case "extra_forbidden" if error["loc"][-1] in OTHER_FITS:
            kind = OTHER_FITS[str(error["loc"][-1])]
            return f"{key} is for {kind} fits, which are not supported. Use n3fit for them."
        case "extra_forbidden":
            return f"{key} is not a known key.{_advice(schema, error['loc'])}"
        case "missing":
            return f"{key} is missing. Add it."
        case "value_error":
            return f"{key} {error['ctx']['error']}."
        case "model_type" | "dict_type":
            return f"{key} must be a mapping of keys to values."
        case "tuple_type":
            return f"{key} must be a list."
        case "too_short":
            return f"{key} is empty. Add an entry."
    given = f" is {error['input'][:80]!r}" if isinstance(error["input"], str) else ""
    return f"{key}{given}: {error['msg'].replace('Input should', 'it must')}."


def _advice(schema: type[Section], location: tuple[int | str, ...]) -> str:
    """Say what an unknown key may stand for. Deleting it could change the fit, so never say so."""
    *sections, key = (step for step in location if isinstance(step, str))
    known = list(_paths(schema))
    if homes := [path for path in known if path[-1] == key]:
        return f" Did you mean {' or '.join(map('.'.join, homes[:3]))}?"
    hint = suggestion(key, (path[-1] for path in known if list(path[:-1]) == sections))
    hint = hint or suggestion(key, (path[-1] for path in known))
    return hint or " Correct its name, or put a # before it if it is only a remark."


def _paths(section: type[Section]) -> Iterator[tuple[str, ...]]:
    """Yield the path of every key in a section, and in the sections within it."""
    for key, field in section.model_fields.items():
        yield (key,)
        inner: Any = field.annotation
        while get_args(inner):
            inner = get_args(inner)[0]
        if isinstance(inner, type) and issubclass(inner, Section):
            yield from ((key, *path) for path in _paths(inner))
