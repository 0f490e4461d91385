"""Bucket widths in seconds, and the decomposition of a time range into few buckets."""

from datetime import UTC, datetime
from typing import NamedTuple

# Every time zone's UTC offset is a multiple of 15 minutes.
QUARTER_HOUR_SECONDS = 900
BUCKET_WIDTHS = (86_400, 7_200, QUARTER_HOUR_SECONDS)


class BucketRange(NamedTuple):
    """The consecutive buckets of one width whose start times are in [`start`, `end`)."""

    bucket_seconds: int
    start: int
    end: int


def get_bucket_start(timestamp: float, bucket_seconds: int) -> int:
    return int(timestamp // bucket_seconds * bucket_seconds)


def split_into_bucket_ranges(
    start: int, end: int, widths: tuple[int, ...] = BUCKET_WIDTHS
) -> list[BucketRange]:
    """Cover [`start`, `end`) with the widest buckets that fit. Both must be 15-minute aligned."""
    if start >= end:
        return []
    bucket_seconds, narrower_widths = widths[0], widths[1:]
    aligned_start, aligned_end = (
        -get_bucket_start(-start, bucket_seconds),
        get_bucket_start(end, bucket_seconds),
    )
    if not narrower_widths:
        return [BucketRange(bucket_seconds, aligned_start, aligned_end)]
    if aligned_start >= aligned_end:
        return split_into_bucket_ranges(start, end, narrower_widths)
    return [
        *split_into_bucket_ranges(start, aligned_start, narrower_widths),
        BucketRange(bucket_seconds, aligned_start, aligned_end),
        *split_into_bucket_ranges(aligned_end, end, narrower_widths),
    ]


def round_up_to_bucket(value: datetime, bucket_seconds: int = QUARTER_HOUR_SECONDS) -> datetime:
    return datetime.fromtimestamp(-get_bucket_start(-value.timestamp(), bucket_seconds), UTC)
