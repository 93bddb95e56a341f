"""Every command in the docs must have valid settings. The pages on using an agent are also run, at tiny sizes."""

import re
import shlex
from functools import partial
from pkgutil import resolve_name

import pytest

import fun
from fun.settings.commands import COMMANDS
from fun.settings.compose import load_config
from fun.settings.incidental import INCIDENTAL
from fun.settings.overrides import override_key, parse, tidy
from tests import support
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUN = ["analysis.md", "compare.md", "transfer.md", "python.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
INVOCATION = re.compile(rf"(?:^|\s)(?:fun ({'|'.join(COMMANDS)})|scripts/(train))(?=\s|$)([^#|>&;]*)")
PLACEHOLDER = re.compile(r"(^|[=,])[A-Z]+(,|$)|…|\$|^\[|^--(?!multirun)")
READERS_OWN = re.compile(r"\bmine\b|\bdoors:")  # files that the reader writes

SMALLER = {
    "train": ["steps=16", "agent.width=8", "env.num_envs=2", "agent.normalise_observations=false"],
    "eval": ["episodes=2", "max_steps=10"],
    "video": ["max_steps=10"],
    "inspect": ["episodes=1", "reliance_episodes=2", "max_steps=10"],
}


def invocations(text):
    """Each command, with its arguments."""
    for line in text.replace("\\\n", " ").splitlines():
        if found := INVOCATION.search(line):
            yield found[1] or found[2], shlex.split(found[3])


def mentioned(page):
    """In code blocks, and between backticks."""
    text = page.read_text()
    code = [body for kind, body in BLOCK.findall(text) if kind != "python"] + re.findall("`(.+?)`", BLOCK.sub("", text))
    return [(name, words) for piece in code for name, words in invocations(piece) if words and "--help" not in words]


def values_of(word):
    if not (override := parse(word)).is_sweep_override():
        return [word]
    span = override.value()
    values = [span.start, span.end] if override.is_interval_sweep() else override.sweep_string_iterator()
    return [f"{override.get_key_element()}={value}" for value in values]


def jobs(arguments):
    """The overrides of enough jobs to try each value of a sweep."""
    typed = [tidy(word) for word in arguments if word not in ("-m", "--multirun") and not PLACEHOLDER.search(word)]
    choices = [values_of(word) for word in typed if not word.lstrip("+").startswith("hydra")]
    first = [values[0] for values in choices]
    others = [(at, value) for at, values in enumerate(choices) for value in values[1:] if not value.startswith("seed=")]
    return [first, *([*first[:at], value, *first[at + 1 :]] for at, value in others)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_has_valid_settings(page, subtests):
    for command, arguments in mentioned(page):
        if any(READERS_OWN.search(word) for word in arguments):
            continue
        with subtests.test(shlex.join([command, *arguments])):
            needed = ["run=some"] * ("run" in resolve_name(COMMANDS[command].schema).model_fields)
            for overrides in jobs(arguments):
                load_config(command, [*needed, *overrides])


def test_commands_are_found_however_they_are_written(tmp_path):
    (page := tmp_path / "page.md").write_text("`fun eval a=1`\n```\nx -m fun train \\\n b=2 # c\nscripts/train d\n```")
    assert mentioned(page) == [("train", ["b=2"]), ("train", ["d"]), ("eval", ["a=1"])]
    assert jobs(["-m", "seed=0,1", "agent=fun,lstm", "lr=X"]) == [["seed=0", "agent=fun"], ["seed=0", "agent=lstm"]]


def test_no_two_examples_want_one_folder_for_different_runs():
    """A reader who tries them all would be refused. With no settings, a command goes on with what is there."""
    owners = {}
    for page in PAGES:
        trainings = [words for command, words in mentioned(page) if command == "train"]
        trainings += [["python", f"run_dir={name}"] for name in re.findall(r'run_dir="(.+?)"', page.read_text())]
        for words in trainings:
            folder = next((word for word in words if re.match("run_dir=.", word)), None)
            fixed = {word for word in words if override_key(word) not in (*INCIDENTAL, "-m")}
            if folder:
                assert fixed in (set(), owners.setdefault(folder, fixed)), f"{page.name}: {folder}"


def run_small(command, arguments):
    small = SMALLER.get(command, [])
    arguments = [word for word in arguments if override_key(word) not in map(override_key, small)] + small
    support.command(command, *arguments)


@pytest.mark.parametrize("name", RUN)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fun, "train", partial(lambda train, **settings: train(**settings | {"steps": 16}), fun.train))
    names = {}
    for kind, body in BLOCK.findall((ROOT / "docs" / name).read_text()):
        if kind == "python":
            exec(body, names)
        for command, arguments in invocations(body) if kind == "sh" else ():
            run_small(command, arguments)
    assert list(tmp_path.glob("runs/**/summary.json"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"
