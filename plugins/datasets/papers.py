"""The real data sets of Dinh and Ho (divorce) and of Coelho et al., cut as the papers cut them."""

from benchbed.data.dataset import Dataset
from benchbed.plugins.datasets._public import WHITESPACE, PublicFiles


def divorce(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("divorce", data_dir)
    official = files.paths[0].name == "divorce.csv"
    return files.dataset(files.read(";", skiprows=1) if official else files.read())


def sonar(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("sonar", data_dir)
    return files.dataset(files.read())


def pen(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("pen", data_dir)
    frame = files.read()
    return files.dataset(frame[frame["digit"].isin([6, 9])])


def ilpd(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("ilpd", data_dir)
    return files.dataset(files.read())


def iono(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("iono", data_dir)
    return files.dataset(files.read())


def glass(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("glass", data_dir)
    frame = files.read().drop(columns="Id")
    return files.dataset(frame[frame["type"].isin([1, 2])])


def house(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("house", data_dir)
    frame = files.read(WHITESPACE).drop(columns="CHAS")
    frame["MEDV > 20"] = (frame.pop("MEDV") > 20).astype(int)
    return files.dataset(frame)


def diabetes(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("diabetes", data_dir)
    return files.dataset(files.read())


def mfeat(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("mfeat", data_dir)
    frame = files.read(WHITESPACE).iloc[:400]
    # The file has no labels: its rows come in blocks of 200 a digit.
    return files.dataset(frame.assign(digit=frame.index // 200))


def pop(data_dir: str | None = None) -> Dataset:
    files = PublicFiles("pop", data_dir)
    return files.dataset(files.read(WHITESPACE).drop(columns=["Study", "Run"]))
