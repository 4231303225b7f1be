"""The sample rate and the centre frequency in a file's name. An ambiguous name gives no value."""

import re

GQRX_NAME = re.compile(r"gqrx_\d{8}_\d{6}_(\d+)_(\d+)_fc", re.I)
_KIWI_NAME = re.compile(r"\d{8}t\d{6}z_(\d+)_(?:.*_)?iq")
# URH writes FREQUENCY-RATE-BANDWIDTH, with underscores as decimal points.
_URH_NAME = re.compile(r"-(\d+(?:_\d+)?[kmg]?hz)-(\d+(?:_\d+)?[kmg]?sps)")
_DATE = re.compile(
    r"(?<!\d)(?:19|20)\d\d([-_.])[01]\d\1[0-3]\d(?:[-_ t][0-2]\d[-_.][0-5]\d(?:[-_.][0-5]\d)?)?(?![\da-z])"
)
_VALUE = re.compile(
    r"(?<![a-z\d.])(?<!\d,)(?P<integer>\d{1,12})"
    r"(?:(?P<infix>m)(?P<digits>\d{1,6})|(?P<fraction>[.,]\d+)? ?(?P<prefix>[kmg]?)(?P<unit>hz|sps|s)?)(?![a-z\d])"
)
_FACTORS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_MAX_SAMPLE_RATE = 62e6  # of common SDRs; above it, a value without a unit is a frequency
_ISM_BANDS = ("315", "433", "434", "868", "869", "915")


def parse_file_name(stem: str) -> tuple[float | None, float | None]:
    """Return the sample rate and the centre frequency in Hz, in the styles of rtl_433, URH, gqrx, SDR# and others.

    >>> parse_file_name("g001_433.92M_250k"), parse_file_name("HackRF-433_92MHz-1MSps")
    ((250000.0, 433920000.0), (1000000.0, 433920000.0))
    """
    stem = stem.lower()
    if gqrx := GQRX_NAME.search(stem):
        return float(gqrx[2]) or None, float(gqrx[1]) or None
    if kiwi := _KIWI_NAME.fullmatch(stem):
        return None, float(kiwi[1]) or None
    if urh := _URH_NAME.search(stem):
        stem = " ".join(urh.groups()).replace("_", ".")
    stem = _DATE.sub(" ", stem)
    values: dict[str, set[float | None]] = {kind: set() for kind in ("sps", "hz", "k", "high", "infix", "low")}
    for match in _VALUE.finditer(stem):
        prefix, unit = match["infix"] or match["prefix"], match["unit"]
        if unit == "s":  # "2MS" is a rate as often as a duration
            continue
        fraction = f".{match['digits']}" if match["infix"] else (match["fraction"] or "").replace(",", ".")
        value = round(float(match["integer"] + fraction) * _FACTORS[prefix], 3)
        kind = unit or (
            "high" if value > _MAX_SAMPLE_RATE else "k" if prefix == "k" else "infix" if match["infix"] else "low"
        )
        if (prefix or unit) and value:
            values[kind].add(None if _is_ambiguous(match, stem) else value)
    rates, frequencies = values["sps"] or values["k"], values["hz"] or values["high"]
    # A few MHz without a unit is whichever of the two the name does not state otherwise. Alone, "2M4" is a rate.
    unitless = values["infix"] | values["low"]
    if not rates:
        rates = unitless if frequencies else values["infix"]
    elif not frequencies:
        frequencies = unitless
    return _get_only_value(rates), _get_only_value(frequencies)


def _is_ambiguous(match: re.Match[str], stem: str) -> bool:
    """A comma may separate thousands, and an underscore may be a decimal point."""
    if match["fraction"] or match["infix"]:
        return bool(re.fullmatch(r",\d{3}", match["fraction"] or "")) and match["prefix"] != "m"
    previous = re.search(r"(?<![a-z\d])([1-9]\d{0,3})_$", stem[: match.start()])
    if not previous or match["prefix"] not in ("m", "g"):
        return False
    if match["unit"] == "sps" or match["prefix"] == "g":
        return len(previous[1]) == 1
    return previous[1] in _ISM_BANDS or len(match["integer"]) <= 2 or match["integer"].startswith("0")


def _get_only_value(values: set[float | None]) -> float | None:
    return next(iter(values)) if len(values) == 1 else None
