import shutil
from pathlib import Path

import pytest

from csb_engine.importing.sources import read_arms
from csb_engine.utils.errors import InputError

DATA = Path(__file__).parents[2] / "data"
EXPECTED = [("Children's", 2.5, 2), ("Crime", 4, 3), ("Film-Noir", 4.5, 2)]


def list_arms(result):
    return [(arm.name, arm.mean, arm.histogram.count) for arm in result.arms]


def write_data_set(directory, ratings):
    (directory / "movies.csv").write_text(
        'movieId,title,genres\n1,"Kite, The",Drama|War\n2,Blank,(no genres listed)\n'
    )
    (directory / "ratings.csv").write_text("userId,movieId,rating,timestamp\n" + ratings)
    return directory


@pytest.mark.parametrize(
    ("name", "ratings"), [("ml-1m-layout", "ratings.dat"), ("ml-100k-layout", "u.data")]
)
def test_samples_as_directory_file_and_zip(tmp_path, name, ratings):
    archive = shutil.make_archive(str(tmp_path / name), "zip", DATA, name)
    for source in (DATA / name, DATA / name / ratings, archive):
        result = read_arms(source)
        assert list_arms(result) == EXPECTED
        assert {(arm.cost, arm.histogram.rewards) for arm in result.arms} == {
            (None, (1, 2, 3, 4, 5))
        }


def test_notes_account_for_every_rating(tmp_path):
    result = read_arms(
        write_data_set(tmp_path, "1,1,0.5,0\n2,1,4.0,0\n\n1,2,3.0,0\n1,9,3.0,0\n2,9,1,0\n17")
    )
    assert list_arms(result) == [("Drama", 2.25, 2), ("War", 2.25, 2)]
    assert result.notes[0].startswith("Used 2 ratings for 2 genres")
    assert result.notes[1:] == (
        "Left out 1 rating of films with no genre.",
        "Left out 2 ratings of films that are not in movies.csv.",
        "Left out 2 rows with no film and no rating (rows 4, 8).",
    )


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1,good,0", "“rating”: “good” is not"),
        ("1,1,7,0", "“rating”: “7.0” is not"),
        ("1,1,3.3,0", "“rating”: “3.3” is not"),
        ("1,1", "“rating”: an empty cell"),
        ("1,x,3,0", "“film”: “x” is not"),
    ],
)
def test_bad_rating_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=f"ratings.csv: Row 3, column {message}"):
        read_arms(write_data_set(tmp_path, f"1,1,4.0,0\n{row}\n"))


def test_users_own_ratings_file_is_a_table(tmp_path):
    (write_data_set(tmp_path, "") / "ratings.csv").write_text("genre,rating\nWar,3\nWar,4\n")
    assert read_arms(tmp_path / "ratings.csv").spec.layout == "observations"


def test_another_directory_is_refused(tmp_path):
    with pytest.raises(InputError, match="no MovieLens data set"):
        read_arms(tmp_path)
