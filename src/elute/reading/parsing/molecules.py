"""Molecular descriptors from SMILES strings, computed with the optional dependency RDKit."""

from functools import lru_cache
from importlib.util import find_spec

# RDKit's function for each descriptor of size, partitioning, polarity, hydrogen bonding, flexibility and shape.
# The keys appear in column names and in saved models.
MOLECULAR_DESCRIPTORS = {
    "MW": "MolWt",
    "logP": "MolLogP",
    "TPSA": "TPSA",
    "H-bond donors": "NumHDonors",
    "H-bond acceptors": "NumHAcceptors",
    "rotatable bonds": "NumRotatableBonds",
    "aromatic rings": "NumAromaticRings",
    "sp3 share": "FractionCSP3",
}
RDKIT_INSTALL_HINT = "Install it with: pip install rdkit"
# Bounds the time that RDKit can spend on one cell.
MAX_SMILES_LENGTH = 2_000
# Rounding removes the floating-point differences between SMILES strings that order the same atoms differently.
DESCRIPTOR_DECIMALS = 6


def has_rdkit() -> bool:
    """Return whether RDKit is installed, without importing it."""
    return find_spec("rdkit") is not None


@lru_cache(maxsize=10_000)
def compute_molecular_descriptors(smiles: str) -> dict[str, float]:
    """Compute `MOLECULAR_DESCRIPTORS` for the largest fragment of `smiles`, so that a salt is described by its drug.

    Raises
    ------
    ValueError
        If `smiles` is invalid. The message completes a sentence whose subject is the string.
    """
    from rdkit import Chem, rdBase
    from rdkit.Chem import Descriptors

    molecule = None
    # RDKit would take the text after a space as the name of the molecule.
    if " " not in smiles and len(smiles) <= MAX_SMILES_LENGTH:
        with rdBase.BlockLogs():
            molecule = Chem.MolFromSmiles(smiles)
    if molecule is None or not smiles.isascii():
        raise ValueError("is not a valid SMILES string")
    fragments = Chem.GetMolFrags(molecule, asMols=True)
    largest_fragment = max(fragments, key=lambda fragment: fragment.GetNumHeavyAtoms())
    return {
        name: round(float(getattr(Descriptors, function_name)(largest_fragment)), DESCRIPTOR_DECIMALS)
        for name, function_name in MOLECULAR_DESCRIPTORS.items()
    }
