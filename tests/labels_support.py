"""The labels of two images, a.png and b.png, which the tests write in every format."""

CLEAN = """scorer,me,me,me,me
bodyparts,snout,snout,tailbase,tailbase
coords,x,y,x,y
labeled-data/007/a.png,10.5,20,40,20.25
labeled-data/007/b.png,30,5,30,45
"""
POINTS = [[[[10.5, 20], [40, 20.25]]], [[[30, 5], [30, 45]]]]  # (images, animals, points, 2)


def assert_are_the_two_images(labels):
    assert labels.names == ("snout", "tailbase")
    assert [still.points.tolist() for still in labels.stills] == POINTS
    assert [still.image()[0, 0] for still in labels.stills] == [ord("a"), ord("b")]
