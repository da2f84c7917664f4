"""Small pieces that the docks share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

from qgis import utils
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QObject, QSize, Qt, QTimer
from qgis.PyQt.QtGui import QColor, QIcon, QKeySequence, QPainter, QPixmap
from qgis.PyQt.QtWidgets import (
    QAction,
    QFileDialog,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QMenu,
    QSizePolicy,
    QToolBar,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from ..hyperflora_core.errors import UserError
from ..plugin.environment import ICON


def icon(name: str) -> QIcon:
    """One of ours, or else one of QGIS's."""
    own = ICON.with_name(f"{name}.svg")
    return QIcon(str(own)) if own.exists() else QgsApplication.getThemeIcon(f"/{name}.svg")


def swatch(colour: str, text: str = "") -> QIcon:
    pixmap, fill = QPixmap(32, 32), QColor(colour)
    pixmap.fill(fill)
    painter = QPainter(pixmap)
    painter.setPen(QColor("gray"))
    painter.drawRect(0, 0, 31, 31)
    font = painter.font()
    font.setPixelSize(25)
    font.setBold(True)
    painter.setFont(font)
    bright = 0.3 * fill.redF() + 0.6 * fill.greenF() + 0.1 * fill.blueF() > 0.55
    painter.setPen(QColor("black" if bright else "white"))
    painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, text)
    painter.end()
    picture = QIcon(pixmap)
    picture.addPixmap(pixmap, QIcon.Mode.Selected)  # or selecting would tint it
    return picture


def action(
    parent: QObject,
    text: str,
    run: Callable[[], Any],
    picture: str = "",
    tip: str = "",
    checkable: bool = False,
) -> QAction:
    made = QAction(icon(picture) if picture else QIcon(), text.replace("&", "&&"), parent)
    made.setToolTip(f"<b>{escape(text)}</b>" + (f"<br>{tip}" if tip else ""))
    made.setCheckable(checkable)
    made.triggered.connect(lambda checked=False: run())
    return made


def give_key(command: QAction, key: str, dock: QWidget) -> QAction:
    """The key works on the map and in the dock, and leaves the rest of QGIS alone."""
    command.setShortcut(QKeySequence(key))
    command.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    command.setToolTip(command.toolTip().replace("</b>", f"</b> ({key})", 1))
    dock.addAction(command)
    return command


def keys_on_map(dock: QWidget, wanted: bool) -> None:
    canvas = utils.iface.mapCanvas()
    for command in dock.actions():
        (canvas.addAction if wanted else canvas.removeAction)(command)


def tool_bar(*items: QAction | QWidget | None) -> QToolBar:
    """None is a separator."""
    bar = QToolBar()
    bar.setIconSize(QSize(20, 20))
    for item in items:
        if item is None:
            bar.addSeparator()
        else:
            (bar.addAction if isinstance(item, QAction) else bar.addWidget)(item)
    return bar


def icon_button(command: QAction) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(command)
    return made


def button(command: QAction) -> QToolButton:
    made = icon_button(command)
    made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return made


def menu_button(text: str, picture: str, *commands: QAction) -> QToolButton:
    made = QToolButton()
    made.setText(text)
    made.setToolTip(text)
    made.setIcon(icon(picture))
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    made.setMenu(QMenu(made))
    made.menu().addActions(commands)
    return made


def row(*widgets: QWidget, wide: int = -1) -> QWidget:
    """The widget at `wide` takes the spare width, and gives way first."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    widgets[wide].setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    for widget in widgets:
        layout.addWidget(widget, int(widget is widgets[wide]))
    return holder


def delayed(parent: QObject, milliseconds: int, run: Callable[[], None]) -> QTimer:
    """Each `start` puts the call off again."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(run)
    return timer


def free_name(stem: str, suffix: str, beside: Path) -> Path:
    """An unused file name in the project's folder, or else in the folder of another file."""
    folder = Path(QgsProject.instance().homePath() or beside.parent)
    names = (f"{stem}{f'_{number}' if number > 1 else ''}{suffix}" for number in range(1, 10**6))
    return next(folder / name for name in names if not (folder / name).exists())


def ask_destination(parent: QWidget, stem: str, kind: str, title: str) -> Path | None:
    """A file to export to, which ends in `kind`."""
    suggestion = str(free_name(stem, f".{kind}", Path.home() / stem))
    name, _ = QFileDialog.getSaveFileName(parent, "Export", suggestion, f"{title} (*.{kind})")
    if not name:
        return None
    path = Path(name if name.lower().endswith(f".{kind}") else f"{name}.{kind}")
    if str(path) != str(Path(name)) and path.exists():
        raise UserError(f"{path.name} exists. To replace it, choose it by its full name.")
    return path


class Note(QLabel):
    """A line or two of plain text, which takes no room while it is empty."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.say(text)

    def say(self, text: str = "", tint: str = "") -> None:
        self.setText(text)
        # A translucent tint under the theme's own text colour reads in any theme.
        self.setStyleSheet(tint and f"background: rgba({tint}, 55); padding: 5px")
        if self.parent() or not text:  # shown without a parent, it would become a window
            self.setVisible(bool(text))

    def guide(self, text: str) -> None:
        self.say(text, "60, 140, 230")

    def warn(self, text: str) -> None:
        self.say(text, "240, 150, 0")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        self.say()
        try:
            yield
        except UserError as error:
            self.warn(str(error))


class Table(QTreeWidget):
    """Rows are reused, so that an update disturbs neither the selection nor an open editor."""

    def __init__(self, titles: Sequence[str], wide: Sequence[int] = (0,)) -> None:
        super().__init__()
        self.setHeaderLabels(titles)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        self.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.setMinimumHeight(60)
        header, modes = self.header(), QHeaderView.ResizeMode
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(24)
        for column in range(len(titles)):
            mode = modes.Stretch if column in wide else modes.ResizeToContents
            header.setSectionResizeMode(column, mode)

    def fill(self, rows: Sequence[Sequence[str]], numbers: Sequence[int] = ()) -> list[Any]:
        """The rows' items. The columns in `numbers` are aligned to the right."""
        while self.topLevelItemCount() > len(rows):
            self.takeTopLevelItem(len(rows))
        items = [self.topLevelItem(index) or QTreeWidgetItem(self) for index in range(len(rows))]
        for item, texts in zip(items, rows):
            for column, text in enumerate(texts):
                item.setText(column, text)
                item.setToolTip(column, text and f"<nobr>{escape(text)}</nobr>")
            for column in numbers:
                item.setTextAlignment(
                    column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                )
        return items

    def row_of(self, item: QTreeWidgetItem | None) -> int:
        return -1 if item is None else self.indexOfTopLevelItem(item)
