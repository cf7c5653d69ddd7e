"""A site's folder in scenarios and sweeps."""

import pytest

import schedlab as sl
from schedlab.sweeps.plan import Plan
from schedlab.sweeps.study_reader import read_study

FILES = {
    "study.toml": 'workload = "jobs.csv"\ncluster = "site"\npolicy = "slurm"\n',
    "jobs.csv": "submit,runtime,cores,walltime\n0,100,4,200\n0,100,4,200\n",
    "site/slurm.conf": "Include nodes.conf\n",
    "site/nodes.conf": "NodeName=n1 CPUs=4\n",
    "site/qos.txt": "Name|Priority\nnormal|4\n",
    "site/assoc.txt": "Account|User|Share\nphysics||4\n",
    "site/reservations.txt": "name,nodes,start,end\nlate,n1,4000,5000\n",
}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "project/site").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "project" / name).write_text(text)
    return tmp_path / "project/study.toml"


def test_a_key_covers_every_file_of_the_site(study):
    def key():
        return Plan(read_study(study, {})).points[0].key(0)

    keys = [key(), key()]
    for name in ("nodes.conf", "qos.txt", "assoc.txt", "reservations.txt"):
        (study.parent / "site" / name).write_text(FILES[f"site/{name}"].replace("4", "3"))
        keys.append(key())
    assert (keys[0] == keys[1], len(set(keys))) == (True, 5)


def test_a_worker_gets_the_site_and_its_changes(study):
    grid = {"add_nodes.n": [0, 1], "reservations": ["none", study.parent / "site/reservations.txt"]}
    assert sl.sweep(study, grid=grid, workers=1).table["mean_wait"].tolist() == [50, 50, 0, 0]
