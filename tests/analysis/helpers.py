from html.parser import HTMLParser
from pkgutil import resolve_name

from fun.settings.commands import COMMANDS
from fun.settings.compose import load_config


def command(name, *overrides, **values):
    """Runs a command in this process."""
    typed = [*overrides, *(f"{key}={value}" for key, value in values.items())]
    return resolve_name(COMMANDS[name].runner)(load_config(name, typed))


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
