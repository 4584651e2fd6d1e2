"""Frequent free trees in molecules: the features of the two toxicology tasks.

A tree is a tuple with one (parent, bond, atom) entry for each atom, the root first. Trees grow
one bond at a time and only while they stay frequent, so their size needs no limit.
"""

from collections import defaultdict

import numpy as np
from rdkit import Chem


def mine(smiles, min_count):
    """Find every acyclic fragment that occurs in at least `min_count` of the molecules.

    Returns their names, sorted, and a boolean matrix of molecules by fragments.
    """
    graphs = [_graph(text) for text in smiles]
    level = defaultdict(list)  # tree -> its embeddings, each a molecule and a tuple of its atoms
    for molecule, (atoms, _) in enumerate(graphs):
        for index, atom in enumerate(atoms):
            level[((None, "", atom),)].append((molecule, (index,)))

    found = {}
    while level:
        grown = defaultdict(list)
        for tree, embeddings in level.items():
            holders = {molecule for molecule, _ in embeddings}
            if len(holders) < min_count or (name := _name(tree)) in found:
                continue
            found[name] = holders
            for molecule, used in embeddings:
                atoms, bonds = graphs[molecule]
                for parent, index in enumerate(used):
                    for other, bond in bonds[index]:
                        if other not in used:
                            larger = (*tree, (parent, bond, atoms[other]))
                            grown[larger].append((molecule, (*used, other)))
        level = grown

    names = sorted(found)
    present = np.zeros((len(graphs), len(names)), dtype=bool)
    for column, name in enumerate(names):
        present[list(found[name]), column] = True
    return names, present


def _graph(smiles):
    """The element of each heavy atom, and each atom's neighbours with the bond to them."""
    molecule = Chem.MolFromSmiles(smiles)
    if molecule is None:
        raise ValueError(f"RDKit cannot read the SMILES {smiles!r}")
    symbols = {"SINGLE": "-", "DOUBLE": "=", "TRIPLE": "#", "AROMATIC": ":", "DATIVE": "-"}
    atoms = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    bonds = [
        [(b.GetOtherAtomIdx(atom.GetIdx()), symbols[b.GetBondType().name]) for b in atom.GetBonds()]
        for atom in molecule.GetAtoms()
    ]
    return atoms, bonds


def _name(tree):
    """A string that two trees share exactly when they are isomorphic."""
    neighbours = defaultdict(list)
    for child, (parent, bond, _) in enumerate(tree[1:], start=1):
        neighbours[parent].append((child, bond))
        neighbours[child].append((parent, bond))

    def write(node, came_from):
        branches = (f"({b}{write(n, node)})" for n, b in neighbours[node] if n != came_from)
        return tree[node][2] + "".join(sorted(branches))

    return min(write(root, None) for root in range(len(tree)))
