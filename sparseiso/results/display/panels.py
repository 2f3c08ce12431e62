"""Small panels, one for each term."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PANELS = 12  # four rows of them
ACROSS = 3  # panels in a row, to suit a page
_GAP_ACROSS = 0.12  # of a panel
_GAP_DOWN = 0.5  # with room for the ticks and the label
_LETTERS_ACROSS = 28  # that fit under a panel; labels that need more are slanted


def panels_for(count: int, ax: "Axes | None") -> list["Axes"]:
    """Axes with one vertical scale, on a new figure or in the place of `ax`."""
    import matplotlib.pyplot as plt

    if count == 1 and ax is not None:
        return [ax]
    across = min(count, ACROSS)
    down = -(-count // across)
    if ax is None:
        figure = plt.figure(figsize=(0.8 + 2.4 * across, 0.3 + 2.5 * down), layout="constrained")
        panels = [figure.add_subplot(down, across, k + 1) for k in range(count)]
    else:
        ax.set_axis_off()
        panels = [ax.inset_axes(_box(k, across, down)) for k in range(count)]
    for panel in panels[1:]:
        panel.sharey(panels[0])
    return panels


def _box(number: int, across: int, down: int) -> tuple[float, float, float, float]:
    """A panel's left, bottom, width and height, as shares of the axes that it divides."""
    row, column = divmod(number, across)
    width = 1 / (across + _GAP_ACROSS * (across - 1))
    height = 1 / (down + _GAP_DOWN * (down - 1))
    return column * width * (1 + _GAP_ACROSS), 1 - height - row * height * (1 + _GAP_DOWN), width, height


def fits_across(names: list[str]) -> bool:
    return len(names) * max(map(len, names)) <= _LETTERS_ACROSS


def name_levels(panel: "Axes", names: list[str], upright: bool) -> None:
    """Levels stand at 0, 1 and so on."""
    if upright:
        panel.set_xticks(range(len(names)), names, fontsize="small")
    else:
        panel.set_xticks(range(len(names)), names, rotation=55, ha="right", rotation_mode="anchor", fontsize="small")
    panel.set_xlim(-0.5, len(names) - 0.5)
