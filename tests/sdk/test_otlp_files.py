import io

import pytest

from sluiceway_sdk.errors import SluicewayError
from sluiceway_sdk.otlp_files import read_export_requests, zstd

LINES = [b'{"resourceSpans": []}', b'{"resourceLogs": []}']
FRAMES = [zstd.compress(line + b"\n") for line in LINES]


def read_bodies(content):
    return [request.body for request in read_export_requests(io.BytesIO(content))]


def test_concatenated_zstd_frames_are_read():
    assert read_bodies(b"".join(FRAMES)) == LINES


def test_length_prefixed_zstd_records_are_read():
    content = b"".join(len(frame).to_bytes(4) + frame for frame in FRAMES)
    assert read_bodies(content) == [line + b"\n" for line in LINES]


def test_zstd_file_truncated_at_any_offset_in_a_frame_is_rejected():
    for length in range(1, len(FRAMES[1])):
        with pytest.raises(SluicewayError, match="to its end"):
            read_bodies(FRAMES[0] + FRAMES[1][:length])


def test_zstd_file_with_trailing_garbage_is_rejected():
    with pytest.raises(SluicewayError, match="to its end"):
        read_bodies(FRAMES[0] + b"this is not zstd")
