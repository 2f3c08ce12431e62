"""Size limits that hold for every method. A solver with a tighter limit states it itself."""

from sparseiso.core.errors import InputError

# Round numbers that bound memory and time. No method needs these values.
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 500_000_000  # 4 GB as float64
MAX_SURVIVAL_ROWS = 50_000  # for the linear methods and pre-conditioning
MAX_LEVELS = 5_000  # of one factor or C(x)
MAX_S = 50
MAX_N_BEST = 10_000


def check_level_count(name: str, levels: int) -> None:
    """Refuse a factor that is too wide, before any indicators are made."""
    if levels > MAX_LEVELS:
        raise InputError(
            f"{name} has {levels:,} levels, and the limit is {MAX_LEVELS:,}. If it is an identifier, leave it out; "
            "otherwise merge its rare levels."
        )


def check_table_size(n: int, d: int) -> None:
    """Refuse a table that is too large, before it is copied."""
    if n > MAX_ROWS:
        raise InputError(f"The data has {n:,} rows, and the limit is {MAX_ROWS:,}. Fit a sample of the rows.")
    if d > MAX_COLUMNS or n * d > MAX_CELLS:
        raise InputError(
            f"The formula has {d:,} predictors on {n:,} rows, and the limits are {MAX_COLUMNS:,} predictors and "
            f"{MAX_CELLS:,} values. Use fewer predictors or a sample of the rows."
        )
