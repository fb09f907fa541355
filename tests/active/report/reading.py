"""A page as a tree of elements to query."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

from tests.active.report.models import rendered


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self._builder = TreeBuilder()
        self.feed(html)
        self.root = self._builder.close()

    @classmethod
    def of(cls, model):
        return cls(rendered(model))

    def handle_starttag(self, tag, attributes):
        self._builder.start(tag, dict(attributes))
        if tag == "meta":
            self._builder.end(tag)

    def handle_endtag(self, tag):
        assert self._builder.end(tag).tag == tag

    def handle_data(self, data):
        self._builder.data(data)

    def find(self, id):
        return self.root.find(f".//*[@id='{id}']")

    def text(self, id):
        return words(self.find(id))

    def rows(self, id):
        return [[words(cell) for cell in row] for row in self.find(id).iter("tr")]

    @property
    def command(self):
        return "".join(self.find("command").itertext())


def words(element):
    return " ".join("".join(element.itertext()).split())
