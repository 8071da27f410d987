"""A build replaces and deletes only what a build wrote."""

import pytest

from website import SiteError, folder


@pytest.fixture
def publish(tmp_path, write):
    def publish(version, *names):
        for name in names:
            write(version, f"{version}/{name}")
        folder.publish(tmp_path / version, tmp_path / "the sité")
        return tmp_path / "the sité"

    return publish


def test_a_second_build_replaces_the_first(publish):
    publish("old", "index.html", "gone/deep/page.html")
    site = publish("new", "index.html", "added/page.html")
    assert sorted(path.name for path in site.iterdir()) == [folder.LIST, "added", "index.html"]
    assert (site / "index.html").read_text() == "new"


@pytest.mark.parametrize("mine", ["notes.txt", ".git/HEAD", "docs/notes.txt"])
def test_a_file_that_was_added_to_a_build_stops_the_next(publish, write, mine):
    site = publish("old", "index.html", "docs/page.html")
    write("mine", site / mine)
    with pytest.raises(SiteError, match="which this build did not write"):
        publish("new", "index.html")
    assert [(site / name).read_text() for name in (mine, "index.html")] == ["mine", "old"]


def test_another_site_is_not_taken_for_a_build(publish, write):
    theirs = write("theirs", "the sité/index.html")
    with pytest.raises(SiteError, match=r"holds 'index\.html'"):
        publish("new", "index.html")
    assert theirs.read_text() == "theirs"


def test_nothing_is_written_through_a_link(publish, write):
    page, mine = publish("old", "index.html") / "index.html", write("mine")
    page.unlink()
    page.symlink_to(mine)
    with pytest.raises(SiteError):
        publish("new", "index.html")
    assert mine.read_text() == "mine"
