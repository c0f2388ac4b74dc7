"""Label lines, with and without scores."""

from support.kitti import LABELS

WORDS = ["\r\n", "\ufeff", "nan", "inf", "e38", "3.4e38", "e-45", "-0.00", "2147483648", "\u00e9"]
MAX_BYTES = 1024


def seeds():
    yield LABELS
    for line in LABELS.splitlines():
        yield f"{line} 0.75"
