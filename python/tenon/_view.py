"""A model's graph as a page or a picture."""

from ._library import CData, StrPath, check, ffi, make_bytes, media, path_c


class View:
    """A model's graph, or two side by side. Jupyter shows it as a picture.

    It holds the models as they were when it was made.
    """

    __module__ = "tenon"

    def __init__(self, model: CData, other: CData = ffi.NULL) -> None:
        self._models = model, other

    def _render(self, form: int) -> bytes:
        return make_bytes(media().tenon_view_render, *self._models, form, ffi.NULL)

    def html(self) -> str:
        """The interactive page, which needs no network and holds no weights."""
        return self._render(media().TENON_VIEW_HTML).decode()

    def svg(self) -> str:
        """The picture, as the text of an SVG file."""
        return self._render(media().TENON_VIEW_SVG).decode()

    def png(self) -> bytes:
        """The picture, as the bytes of a PNG file."""
        return self._render(media().TENON_VIEW_PNG)

    def save(self, path: StrPath) -> None:
        """Writes the format that the extension names: .html, .svg or .png."""
        check(media().tenon_view_save(*self._models, path_c(path), ffi.NULL))

    def _repr_svg_(self) -> str:
        return self.svg()
