import resource
from contextlib import contextmanager
from html.parser import HTMLParser
from pkgutil import resolve_name

from fun.settings.commands import COMMANDS
from fun.settings.compose import load_config


def command(name, *overrides, **values):
    """Runs a command in this process."""
    typed = [*overrides, *(f"{key}={value}" for key, value in values.items())]
    return resolve_name(COMMANDS[name].runner)(load_config(name, typed))


@contextmanager
def file_size_limit(size):
    """A write past it fails as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = [], [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)
