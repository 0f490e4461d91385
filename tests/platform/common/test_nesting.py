from sluiceway.common.nesting import exceeds_depth


def test_depth_counts_dicts_and_lists_but_not_scalars():
    document = {"flat": 1, "nested": [{"value": 1}]}
    assert exceeds_depth(document, 2)
    assert not exceeds_depth(document, 3)
