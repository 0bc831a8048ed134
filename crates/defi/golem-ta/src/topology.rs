//! The shape of a cloud of points: its Vietoris–Rips persistence, in clusters and loops.

use std::collections::BTreeMap;

use serde::Serialize;

/// When each cluster and each loop appears and disappears, as points within a growing distance are joined.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Diagram {
    /// The distance at which each cluster joins another, ascending. One cluster never does, and is left out.
    pub merges: Vec<f64>,
    /// The distances at which each loop closes and is filled, by the first.
    pub loops: Vec<[f64; 2]>,
}

/// The triangles on an edge, by their place in the filtration, with coefficients modulo 2.
enum Column {
    /// Nearly every edge's are never needed, so they are found only when they are.
    Of(usize),
    Reduced(Vec<usize>),
}

struct Complex {
    points: usize,
    /// Shortest first.
    edges: Vec<(f64, usize, usize)>,
    /// The position among those of the edge between two points.
    ranks: Vec<usize>,
}

impl Complex {
    fn new(points: &[impl AsRef<[f64]>]) -> Self {
        let distance = |one: usize, other: usize| {
            let pairs = points[one].as_ref().iter().zip(points[other].as_ref());
            pairs.map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
        };
        let count = points.len();
        let pairs = (0..count).flat_map(|one| (0..one).map(move |other| (one, other)));
        let mut edges = Vec::from_iter(pairs.map(|(one, other)| (distance(one, other), one, other)));
        edges.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranks = vec![0; count * count];
        for (rank, &(_, one, other)) in edges.iter().enumerate() {
            (ranks[one * count + other], ranks[other * count + one]) = (rank, rank);
        }
        Self { points: count, edges, ranks }
    }

    /// A triangle is numbered by its longest edge, and then by the corner that faces that.
    fn triangles(&self, edge: usize) -> impl Iterator<Item = usize> {
        let ((_, one, other), count) = (self.edges[edge], self.points);
        (0..count).filter(move |&third| third != one && third != other).map(move |third| {
            let sides = [
                self.ranks[one * count + third] * count + other,
                self.ranks[other * count + third] * count + one,
            ];
            (edge * count + third).max(sides[0]).max(sides[1])
        })
    }

    fn sorted(&self, edge: usize) -> Vec<usize> {
        let mut triangles = Vec::from_iter(self.triangles(edge));
        triangles.sort_unstable();
        triangles
    }

    /// Whether each edge joins two clusters.
    fn spanning(&self) -> Vec<bool> {
        let mut cluster = Vec::from_iter(0..self.points);
        let join = |&(_, one, other): &(f64, usize, usize)| {
            let (from, to) = (cluster[one], cluster[other]);
            if from != to {
                cluster.iter_mut().filter(|label| **label == from).for_each(|label| *label = to);
            }
            from != to
        };
        self.edges.iter().map(join).collect()
    }
}

/// What is in just one of two ascending lists.
fn difference(mut one: &[usize], mut other: &[usize]) -> Vec<usize> {
    let mut sum = Vec::with_capacity(one.len() + other.len());
    while let ([a, ..], [b, ..]) = (one, other) {
        sum.extend((a != b).then_some(*a.min(b)));
        (one, other) = (&one[usize::from(a <= b)..], &other[usize::from(b <= a)..]);
    }
    [&sum, one, other].concat()
}

impl Diagram {
    /// The most points that it takes. The work grows with the cube of their number.
    pub const MAX_POINTS: usize = 400;

    /// That of the last [`Self::MAX_POINTS`] of these points, by Euclidean distance.
    pub fn of(points: &[impl AsRef<[f64]>]) -> Self {
        let complex = Complex::new(&points[points.len().saturating_sub(Self::MAX_POINTS)..]);
        let (spanning, length) = (complex.spanning(), |edge: usize| complex.edges[edge].0);
        let (mut pivots, mut loops) = (BTreeMap::<usize, Column>::new(), Vec::new());
        // Cohomology, from the longest edge down, pairs most edges at the first look.
        for edge in (0..spanning.len()).rev().filter(|&edge| !spanning[edge]) {
            let (mut pivot, mut reduced) = (complex.triangles(edge).min(), None::<Vec<usize>>);
            while let Some(earlier) = pivot.and_then(|pivot| pivots.get(&pivot)) {
                let own = reduced.take().unwrap_or_else(|| complex.sorted(edge));
                let sum = reduced.insert(match earlier {
                    Column::Of(other) => difference(&own, &complex.sorted(*other)),
                    Column::Reduced(other) => difference(&own, other),
                });
                pivot = sum.first().copied();
            }
            let pivot = pivot.expect("every loop of a full complex is filled");
            pivots.insert(pivot, reduced.map_or(Column::Of(edge), Column::Reduced));
            loops.extend(
                Some([length(edge), length(pivot / complex.points)]).filter(|[born, filled]| filled > born),
            );
        }
        loops.reverse();
        let merges = (0..spanning.len()).filter(|&edge| spanning[edge]).map(length);
        Self { merges: merges.filter(|&distance| distance > 0.0).collect(), loops }
    }

    /// That of a series, whose points are its runs of three values.
    pub fn of_series(values: &[f64]) -> Self {
        Self::of(&Vec::from_iter(values.windows(3)))
    }

    /// How many clusters and loops there are at a distance.
    pub fn betti(&self, distance: f64) -> [usize; 2] {
        let loops = self.loops.iter().filter(|[born, filled]| (*born..*filled).contains(&distance));
        [1 + self.merges.iter().filter(|&&merge| merge > distance).count(), loops.count()]
    }

    /// The same at so many even steps, up to where nothing more changes.
    pub fn betti_curve(&self, steps: usize) -> Vec<(f64, [usize; 2])> {
        let last = self
            .loops
            .iter()
            .map(|[_, filled]| filled)
            .chain(&self.merges)
            .fold(0.0, |most, &end| end.max(most));
        (0..=steps)
            .map(|step| last * (step as f64 / steps.max(1) as f64))
            .map(|distance| (distance, self.betti(distance)))
            .collect()
    }

    /// The area under the curve of loops over that under the curve of clusters. It does not depend on scale.
    pub fn loopiness(&self) -> f64 {
        let loops = self.loops.iter().map(|[born, filled]| filled - born).sum::<f64>();
        if loops > 0.0 { loops / self.merges.iter().sum::<f64>() } else { 0.0 }
    }
}
