//! Whether one market's moves come before another's, as they do when a file is dated wrongly.

/// The most bars by which two files are tried against each other. No time zone is further from UTC in hours.
const LONGEST_LEAD: isize = 14;
/// So many hourly bars fit several times into a summer or a winter, between two changes of the clocks.
const STRETCH: usize = 500;
/// How much better the moves must agree at a lead than side by side.
const CLEARLY_BETTER: f64 = 0.3;
/// How many standard errors from chance that agreement must be.
const BEYOND_CHANCE: f64 = 5.0;

/// By how many bars one series of moves comes before another.
pub(super) struct Lead {
    /// Below zero if the other comes first.
    pub(super) bars: isize,
    /// Their correlation that far apart, and with no lead.
    pub(super) apart: f64,
    pub(super) side_by_side: f64,
}

impl Lead {
    /// Local time has one lead in summer and another in winter, and neither need stand out over the whole. So each
    /// stretch is tried too, by the moves' directions alone: in so few bars, two crashes could agree by chance.
    pub(super) fn find(ours: &[Option<f64>], theirs: &[Option<f64>]) -> Option<Self> {
        let directions = |moves: &[Option<f64>]| {
            Vec::from_iter(moves.iter().map(|change| change.filter(|&change| change != 0.0).map(f64::signum)))
        };
        let mut stretches = ours.chunks_exact(STRETCH).zip(theirs.chunks_exact(STRETCH));
        Self::throughout(ours, theirs).or_else(|| {
            stretches.find_map(|(ours, theirs)| Self::throughout(&directions(ours), &directions(theirs)))
        })
    }

    fn throughout(ours: &[Option<f64>], theirs: &[Option<f64>]) -> Option<Self> {
        let agreement = |lead: isize| correlation(ours, theirs, lead).0;
        // Prices that repeat a pattern agree with themselves at some lead, and so prove nothing by a long one.
        let repeats = (1..=LONGEST_LEAD).any(|lead| correlation(ours, ours, lead).0.abs() > CLEARLY_BETTER);
        let longest = if repeats { 1 } else { LONGEST_LEAD };
        let tried = (-longest..=longest).map(|lead| (lead, correlation(ours, theirs, lead)));
        let (lead, (best, pairs)) = tried.max_by(|(_, one), (_, other)| one.0.total_cmp(&other.0))?;
        let is_peak =
            [0, lead - 1, lead + 1].into_iter().all(|other| best - agreement(other) > CLEARLY_BETTER);
        let is_sure = pairs >= 8.0 && libm::atanh(best.min(0.999)) * (pairs - 3.0).sqrt() > BEYOND_CHANCE;
        (is_peak && is_sure && best > CLEARLY_BETTER).then(|| Self {
            bars: lead,
            apart: best,
            side_by_side: agreement(0),
        })
    }
}

/// The correlation of each move with the other series' move `lead` bars later, and how many pairs that rests on.
fn correlation(ours: &[Option<f64>], theirs: &[Option<f64>], lead: isize) -> (f64, f64) {
    let pairs = ours.iter().skip((-lead).max(0) as usize).zip(theirs.iter().skip(lead.max(0) as usize));
    let mut sums = [0.0; 6];
    for (x, y) in pairs.filter_map(|(x, y)| x.zip(*y)) {
        sums.iter_mut().zip([1.0, x, y, x * x, y * y, x * y]).for_each(|(sum, term)| *sum += term);
    }
    let [pairs, x, y, xx, yy, xy] = sums;
    let (spread_x, spread_y) = (xx - x * x / pairs, yy - y * y / pairs);
    // Moves that are all the same differ only by rounding.
    let varies = spread_x > xx * 1e-4 && spread_y > yy * 1e-4;
    (if varies { (xy - x * y / pairs) / (spread_x * spread_y).sqrt() } else { 0.0 }, pairs)
}
