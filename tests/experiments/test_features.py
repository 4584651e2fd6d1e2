import gzip
from itertools import combinations

import numpy as np
import pytest

pytest.importorskip("rdkit")

from rdkit import Chem

from experiments.friedel import codons, fragments, learners, tasks
from experiments.friedel.trees import PrunedTree, RuleList

MOLECULES = ["CCO", "CC(C)O", "C1CC1O", "c1ccccc1O", "CC(=O)OC", "OCC#N", "CC(C)(C)Cl"]


def subtrees(smiles):
    """Every set of bonds that forms a tree, as RDKit's canonical SMILES of a plain graph."""
    molecule = Chem.MolFromSmiles(smiles)
    found = {atom.GetSymbol() for atom in molecule.GetAtoms()}
    for size in range(1, molecule.GetNumBonds() + 1):
        for bonds in combinations(molecule.GetBonds(), size):
            ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]
            graph = Chem.RWMol()
            index = {
                atom: graph.AddAtom(Chem.Atom(molecule.GetAtomWithIdx(atom).GetSymbol()))
                for atom in {atom for pair in ends for atom in pair}
            }
            for bond, (first, second) in zip(bonds, ends, strict=True):
                kind = Chem.BondType.QUADRUPLE if bond.GetIsAromatic() else bond.GetBondType()
                graph.AddBond(index[first], index[second], kind)
            if len(index) == size + 1 and len(Chem.GetMolFrags(graph)) == 1:
                found.add(Chem.MolToSmiles(graph))
    return found


@pytest.mark.parametrize("min_count", [1, 2, 4])
def test_mining_finds_what_trying_every_set_of_bonds_finds(min_count):
    held = [subtrees(smiles) for smiles in MOLECULES]
    columns = [[tree in trees for trees in held] for tree in set().union(*held)]
    _, present = fragments.mine(MOLECULES, min_count)
    assert sorted(present.T.tolist()) == sorted(c for c in columns if sum(c) >= min_count)


def test_a_folds_features_are_those_mined_from_its_training_rows_alone():
    train = np.array([0, 1, 2, 4])
    task = tasks.Task(fragments.mine(MOLECULES, 1)[1], np.zeros(len(MOLECULES)), support=0.5)
    _, alone = fragments.mine([MOLECULES[row] for row in train], 2)
    assert np.array_equal(task.features(train)[train], alone)


def test_genes_lose_their_start_and_end_at_the_first_stop(tmp_path):
    path = tmp_path / "genes.fasta.gz"
    path.write_bytes(gzip.compress(b">a\nATGAAACC\nCTAAGGG\n>b\natgtttg\n"))
    assert codons.read_genes(path) == [["AAA", "CCC"], ["TTT"]]


def test_codon_frequencies_have_the_pseudocounts():
    found = dict(zip(codons.CODONS, codons.frequencies(["AAA", "AAA", "NNN", "CCC"]), strict=True))
    assert (found["AAA"], found["CCC"], found["GGG"]) == (3 / 67, 2 / 67, 1 / 67)


def test_pieces_have_the_same_lengths_whatever_the_genes():
    rng = np.random.default_rng(0)
    short, long = ([[gene] * length for gene in range(9)] for length in (200, 900))
    first, second = codons.cut(short, 9, rng), codons.cut(long, 9, rng)
    assert list(map(len, first)) == list(map(len, second))
    assert len({piece[0] for piece in first}) == 9
    with pytest.raises(ValueError, match="too few genes"):
        codons.cut(short, 10, rng)


@pytest.mark.parametrize("learner", [PrunedTree, RuleList])
def test_tree_learners_keep_the_pattern_and_prune_the_noise(learner):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(600, 7))
    clean = x[:, 0] * (1 + x[:, 1])
    y = np.where(rng.random(600) < 0.1, rng.integers(3, size=600), clean)
    model = learner().fit(x, y)
    assert np.array_equal(model.predict(x), clean)
    assert len(np.unique(model.predict_proba(x), axis=0)) == 3


def test_no_margin_of_an_outer_fold_depends_on_that_folds_labels():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 3)), np.arange(40) % 2
    fold = learners.split(y, 2, seed=0)
    flipped = np.where(fold == 0, 1 - y, y)
    first, second = (
        learners.nested_margins(task, learners.make(task, 0), fold, 0, 0)
        for task in (tasks.Task(x, y), tasks.Task(x, flipped))
    )
    assert np.array_equal(first, second)
