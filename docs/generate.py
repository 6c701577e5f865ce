"""Write the two references, and the output that the manual's examples show. Run by `make docs`."""

import argparse
import dataclasses
import inspect
import io
import re
import shlex
from collections.abc import Mapping
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_type_hints

import calibrant as cb
from calibrant import cli, estimators
from calibrant.api import documenting
from calibrant.api.loss import ConditionalRisk
from calibrant.records import Record
from calibrant.records.record import base_of
from calibrant.records.table import Framed
from calibrant.sections.section import Worded

DOCS = Path(__file__).parent
# A block marked "text output" shows what the last example printed, and "text output 0:2" shows
# only those paragraphs of it.
BLOCK = re.compile(r"^```(\w+)( output(?: (\d*):(\d*))?)?\n(.*?)^```", re.DOTALL | re.MULTILINE)
NOTICE = "This page is written by `make docs` from {}. Edit those, and not this page."


def with_outputs(page):
    """Run a page's examples in order, in an empty folder, and fill in the blocks of output."""
    names, printed = {}, ""

    def filled(block):
        nonlocal printed
        language, is_output, first, last, text = block.groups()
        if is_output:
            paragraphs = printed.strip("\n").split("\n\n")
            shown = "\n\n".join(paragraphs[int(first or 0) : int(last) if last else None])
            return f"```{language}{is_output}\n{shown}\n```"
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
            if language == "python":
                exec(compile(text, page.name, "exec"), names)
            for line in text.replace("\\\n", "").splitlines() if language == "sh" else ():
                if line.startswith("calibrant "):
                    assert run_command(line) == 0, f"{line}: {errors.getvalue()}"
        printed = out.getvalue()
        return block[0]

    with TemporaryDirectory() as folder, chdir(folder):
        return BLOCK.sub(filled, page.read_text(encoding="utf-8"))


def run_command(line):
    command, _, target = line.partition(" > ")
    words = shlex.split(command, comments=True)[1:]
    if not target:
        return cli.main(words)
    with Path(target).open("w", encoding="utf-8") as file, redirect_stdout(file):
        return cli.main(words)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )


def command_reference():
    parts = ["# Command reference", NOTICE.format("the parser's own help texts")]
    parts.append("[Using the commands](commands.md) explains what they have in common.")
    for name, summary in cli.COMMANDS.items():
        parser = cli.build_parser(name)._subparsers._group_actions[0].choices[name]
        parts += [f"## `calibrant {name}`", " ".join(filter(None, [summary, parser.epilog]))]
        for group in parser._action_groups:
            actions = [a for a in group._group_actions if not isinstance(a, argparse._HelpAction)]
            if actions:
                parts.append(table([group.title, "meaning"], map(option_row, actions)))
    return parts


def option_row(action):
    value = action.metavar or "|".join(action.choices or [action.dest.upper()])
    value = " ".join(value) if isinstance(value, tuple) else value
    spelled = " ".join(
        filter(None, [", ".join(action.option_strings), value * (action.nargs != 0)])
    )
    return f"`{spelled}`", action.help + " (required)" * bool(
        action.required and action.option_strings
    )


def described(thing, skipped=()):
    """A docstring's prose, its options as a table, and its example."""
    text, mark, example = inspect.getdoc(thing).partition(">>> ")
    options = [entry for entry, _ in documenting.ENTRY.findall(text)]
    prose = re.sub(r"\n{3,}", "\n\n", documenting.ENTRY.sub("", text)).strip()
    rows = [" ".join(entry.split()).split(": ", 1) for entry in options if entry not in skipped]
    rows = [(f"`{names.replace(', ', '`, `')}`", meaning) for names, meaning in rows]
    shown = [
        prose,
        rows and table(["option", "meaning"], rows),
        mark and f"```pycon\n{mark}{example}\n```",
    ]
    return list(filter(None, shown))


def call_of(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def type_name(hint):
    base, inner = base_of(hint), get_args(hint)
    if base in (Union, UnionType, Literal):
        return " | ".join(map(repr if base is Literal else type_name, inner))
    name = {NoneType: "None", ...: "..."}.get(base) or base.__name__.replace("ndarray", "array")
    return name if name == "array" or not inner else f"{name}[{', '.join(map(type_name, inner))}]"


def rows_of(kind):
    """The type of the rows, of a class that is a table of them."""
    is_table = issubclass(kind, tuple | Mapping) and not issubclass(kind, Record)
    return get_args(kind.__orig_bases__[0]) if is_table else ()


def fields_of(kind):
    kind = getattr(kind, "_findings_type", kind)
    if not dataclasses.is_dataclass(kind) or kind in (cb.ThresholdChoice, cb.CalibrationMap):
        return {}
    hints = get_type_hints(kind)
    return {f.name: hints[f.name] for f in dataclasses.fields(kind) if f.repr or kind is cb.Policy}


def records_in(hint, seen):
    """The records and tables that can be reached from a type, each once."""
    if inspect.isclass(hint) and issubclass(hint, Record | Framed | Worded) and hint not in seen:
        seen[hint] = None
        for inner in rows_of(hint) or fields_of(hint).values():
            records_in(inner, seen)
    for inner in get_args(hint):
        records_in(inner, seen)
    return seen


def class_reference(kind, with_members):
    parts = [f"### `{kind.__name__}`"]
    is_documented = kind.__doc__ and not kind.__doc__.startswith(f"{kind.__name__}(")
    parts += described(kind) if is_documented else []
    for row in rows_of(kind):
        parts.append(
            f"It is a {'tuple' if issubclass(kind, tuple) else 'mapping'} of `{row.__name__}`."
        )
    if fields := [(f"`{name}`", f"`{type_name(hint)}`") for name, hint in fields_of(kind).items()]:
        parts.append(table(["field", "type"], fields))
    rows, is_whole = [], getattr(kind, "_has_page", True)
    for name, member in inspect.getmembers(kind) if with_members else ():
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        is_ours = (getattr(function, "__module__", None) or "").startswith("calibrant.")
        is_ours &= is_whole or name not in ("to_html", "chart", "chart_names")
        if is_ours and inspect.isroutine(function) and name[0] != "_":
            spelled = call_of(name, function) if function is member else name
            rows.append((f"`{spelled}`", " ".join((inspect.getdoc(member) or "").split())))
    return parts + ([table(["member", "meaning"], rows)] if rows else [])


def python_reference():
    public = {name: getattr(cb, name) for name in sorted(cb.__all__)}
    public |= {f"estimators.{name}": getattr(estimators, name) for name in estimators.__all__}
    classes = [each for each in public.values() if inspect.isclass(each)] + [ConditionalRisk]
    parts = ["# Python reference", NOTICE.format("the docstrings and the type annotations")]
    parts += ["[Using Calibrant from Python](python.md) is the guide.", "## Shared options"]
    parts += described(documenting)[1:]
    parts.append("## Functions")
    shared = [entry for entry, _ in documenting.SHARED]
    for name, function in public.items():
        if inspect.isfunction(function):
            parts += [f"### `{name}`", f"`{call_of(name, function)}`", *described(function, shared)]
    parts.append("## Classes")
    for kind in classes:
        parts += class_reference(kind, with_members=True)
    parts += [
        "## Records within results",
        "Each table and curve has `to_pandas()` and `to_polars()`.",
    ]
    for kind in records_in(tuple[*classes], {}):
        parts += [] if kind in classes else class_reference(kind, with_members=False)
    return parts


def references():
    pages = {"command-reference.md": command_reference(), "python-reference.md": python_reference()}
    return {DOCS / name: "\n\n".join(parts) + "\n" for name, parts in pages.items()}


if __name__ == "__main__":
    for path, text in references().items():
        path.write_text(text, encoding="utf-8")
    for path in DOCS.glob("*.md"):
        if "```text output" in path.read_text(encoding="utf-8"):
            path.write_text(with_outputs(path), encoding="utf-8")
