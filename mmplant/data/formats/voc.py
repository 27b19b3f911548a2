"""Pascal VOC: an XML file for each photo."""

from collections.abc import Iterator
from xml.etree import ElementTree

from mmplant.data.files import FileError, read_file
from mmplant.data.formats.class_lists import ClassLists
from mmplant.data.formats.tree import Box, Entry, Tree, stated_size
from mmplant.data.names import plain
from mmplant.data.tables import number

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(tree: Tree, lists: ClassLists) -> Iterator[Entry]:
    def read_xml(file: str) -> Entry | None:
        root = _parse(f"{tree.root}/{file}")
        if root.tag != "annotation":
            return None
        entry = Entry((root.findtext("filename") or "").strip(), file)
        if (size := root.find("size")) is not None:
            entry.size = stated_size(size.findtext("width"), size.findtext("height"))
        for index, element in enumerate(root.findall("object"), 1):
            where, box = f"object {index}", element.find("bndbox")
            name = plain((element.findtext("name") or "").strip())
            if not name or box is None:
                tree.lose_box(entry, where, "it needs a <name> and a <bndbox>")
                continue
            try:
                x1, y1, x2, y2 = [number((box.findtext(tag) or "").strip()) for tag in _CORNERS]
            except ValueError as error:
                tree.lose_box(entry, where, str(error))
                continue
            entry.boxes.append(Box(lists.resolve(name, file), x1, y1, x2, y2, where))
        return entry

    return tree.sidecars(tree.files[".xml"], read_xml)


def _parse(path: str) -> ElementTree.Element:
    data = read_file(path)
    # Without its zero bytes, the keyword is the same in every encoding that expat reads.
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise FileError(path, "it declares XML entities, which are not expanded; remove them")
    try:
        return ElementTree.fromstring(data.lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise FileError(path, f"it is not valid UTF-8 XML ({error})") from error
