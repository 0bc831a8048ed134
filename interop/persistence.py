"""Prints GUDHI's persistence diagram of a price file's last returns: persistence.py FILE COUNT."""

import csv
import json
import math
import sys
from itertools import pairwise

import gudhi


def main() -> None:
    with open(sys.argv[1]) as file:
        rows = csv.DictReader(line for line in file if not line.startswith("#"))
        closes = [float(row["close"]) for row in rows][-int(sys.argv[2]) - 1 :]
    returns = [math.log(after / before) for before, after in pairwise(closes)]
    points = [returns[at : at + 3] for at in range(len(returns) - 2)]
    tree = gudhi.RipsComplex(points=points).create_simplex_tree(max_dimension=2)
    pairs = tree.persistence(homology_coeff_field=2)
    merges = sorted(death for dimension, (_, death) in pairs if dimension == 0 and math.isfinite(death))
    print(json.dumps({"merges": merges, "loops": [ends for dimension, ends in pairs if dimension == 1]}))


if __name__ == "__main__":
    main()
